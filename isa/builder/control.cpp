// The builder's loops, branches and scopes.

#include <algorithm>
#include <ranges>

#include "isa/builder/trace.h"

namespace npusim {
namespace {

using lowering::Node;
using Frame = Builder::Trace::Frame;

constexpr int kMostCopies = 16;

Node block_of(lowering::Sequence body, lowering::Label label, const Location& location) {
  return {.kind = Node::Kind::block,
          .instruction = {.opcode = Opcode::jump, .location = location},
          .body = std::move(body),
          .label = label};
}

Frame& innermost_loop(Builder::Trace& trace, const std::string& statement) {
  for (Frame& frame : trace.frames | std::views::reverse) {
    if (frame.node.kind == Node::Kind::loop) {
      return frame;
    }
  }
  trace.fail(statement + " is outside any loop");
}

Node close_loop(Frame frame) {
  Node& loop = frame.node;
  const Location location = loop.instruction.location;
  if (frame.trip != lowering::kNoLabel) {
    Node trip = block_of(std::move(loop.body), frame.trip, location);
    loop.body.clear();
    loop.body.push_back(std::move(trip));
  }
  if (frame.known == 0) {
    return block_of({}, lowering::kNoLabel, location);
  }
  if (frame.known == 1) {
    return block_of(std::move(loop.body), frame.is_broken ? loop.label : lowering::kNoLabel,
                    location);
  }
  if (!frame.entry) {
    return std::move(loop);
  }
  Node guard{.kind = Node::Kind::branch, .instruction = *frame.entry};
  guard.body.push_back(std::move(loop));
  return guard;
}

std::optional<int64_t> truth_of(const Value& condition) {
  return condition.is_constant() ? (condition != 0).known() : std::nullopt;
}

}  // namespace

Value Builder::begin_for(const Value& begin, const Value& end, const LoopOptions& options,
                         Where where) {
  Trace& trace = *trace_;
  trace.locate(where);
  if (is_float(options.type) || options.step.known().value_or(1) < 1) {
    trace.fail("a loop needs an integer index and a positive step");
  }
  if (options.copies < 1 || options.copies > kMostCopies) {
    trace.fail("a loop has 1 to " + std::to_string(kMostCopies) + " copies, not " +
               std::to_string(options.copies));
  }
  const Value first = cast(begin, options.type);
  const Value limit = cast(end, options.type);
  const Value step = cast(options.step, options.type);
  const Value runs = first < limit;
  std::optional<int64_t> trips;
  if (runs.known() == 0) {
    trips = 0;
  } else if (runs.known() && step.known()) {
    trips = ((cast(limit, DType::u64) - first - 1) / step + 1).known();
  }
  const auto entry = runs.known() ? std::nullopt : std::optional(trace.condition(runs));

  const Value index = trace.new_register(options.type, trace.frames.size());
  const auto typed = [&](Opcode opcode, std::vector<Operand> operands) {
    Node node = lowering::instruction_node(opcode, std::move(operands), trace.location);
    node.instruction.type = options.type;
    return node;
  };
  trace.add(typed(Opcode::mov, {index.operand, first.operand}));
  begin_loop(where);
  Frame& frame = trace.frames.back();
  frame.known = trips;
  frame.entry = entry;
  frame.node.instruction = typed(Opcode::blt, {index.operand, limit.operand}).instruction;
  frame.node.other.push_back(typed(Opcode::add, {index.operand, index.operand, step.operand}));
  frame.node.copies =
      static_cast<int>(std::clamp<int64_t>(trips.value_or(kMostCopies), 1, options.copies));
  frame.node.whole_copies = trips && *trips % frame.node.copies == 0;
  return trips == 1 ? first : index;
}

void Builder::begin_loop(Where where) {
  trace_->locate(where);
  trace_->open(Node::Kind::loop).node.label = ++trace_->last_label;
}

void Builder::begin_if(const Value& condition, Where where) {
  trace_->locate(where);
  trace_->require_live(condition);
  const std::optional<int64_t> known = truth_of(condition);
  const Instruction test = trace_->condition(condition);
  Frame& frame = trace_->open(Node::Kind::branch);
  frame.known = known;
  frame.node.instruction = test;
}

void Builder::begin_else() {
  Frame& frame = trace_->frames.back();
  if (frame.node.kind != Node::Kind::branch || frame.in_else) {
    trace_->fail("this else follows no open if");
  }
  trace_->forget();
  frame.in_else = true;
}

void Builder::begin_scope(bool synchronised, Where where) {
  trace_->locate(where);
  trace_->open(Node::Kind::block).node.synchronised = synchronised;
}

void Builder::end() {
  if (trace_->frames.size() == 1) {
    trace_->fail("there is no loop, branch or scope to end");
  }
  trace_->forget();
  Frame frame = std::move(trace_->frames.back());
  trace_->frames.pop_back();
  Node& node = frame.node;
  if (node.kind == Node::Kind::loop) {
    trace_->add(close_loop(std::move(frame)));
  } else if (frame.known) {
    trace_->add(block_of(std::move(*frame.known != 0 ? node.body : node.other), lowering::kNoLabel,
                         node.instruction.location));
  } else {
    trace_->add(std::move(node));
  }
}

void Builder::break_loop(Where where) {
  trace_->locate(where);
  Frame& loop = innermost_loop(*trace_, "break");
  loop.is_broken = true;
  trace_->add(lowering::leave_node(loop.node.label, trace_->location));
}

void Builder::continue_loop(Where where) {
  trace_->locate(where);
  Frame& loop = innermost_loop(*trace_, "continue");
  if (loop.trip == lowering::kNoLabel) {
    loop.trip = ++trace_->last_label;
  }
  trace_->add(lowering::leave_node(loop.trip, trace_->location));
}

void Builder::exit(Where where) {
  trace_->locate(where);
  trace_->add(lowering::leave_node(lowering::kProgramLabel, trace_->location));
}

void Builder::for_range(const Value& begin, const Value& end,
                        const std::function<void(const Value&)>& body, const LoopOptions& options,
                        Where where) {
  const Value index = begin_for(begin, end, options, where);
  if (trace_->frames.back().known != 0) {
    body(index);
  }
  this->end();
}

void Builder::while_loop(const std::function<Value()>& condition, const Body& body, Where where) {
  begin_loop(where);
  if_then(condition(), {}, [&] { break_loop(where); }, where);
  body();
  end();
}

void Builder::if_then(const Value& condition, const Body& body, const Body& otherwise,
                      Where where) {
  const std::optional<int64_t> known = truth_of(condition);
  begin_if(condition, where);
  if (body && known != 0) {
    body();
  }
  if (otherwise && known != 1) {
    begin_else();
    otherwise();
  }
  end();
}

void Builder::scope(const Body& body, Where where) {
  begin_scope(true, where);
  body();
  end();
}

}  // namespace npusim
