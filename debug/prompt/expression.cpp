#include "debug/prompt/expression.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "files/comparison.h"
#include "isa/literals.h"
#include "isa/numbers.h"
#include "isa/scalar_semantics.h"
#include "isa/text.h"

namespace npusim::debug {
namespace {

struct Operator {
  std::string_view symbol;
  int precedence;
  Opcode opcode;
  bool swaps = false;
};

/// Where one symbol starts another, the longer comes first.
constexpr std::array kOperators{
    Operator{"||", 1, Opcode::bit_or},      Operator{"&&", 2, Opcode::bit_and},
    Operator{"|", 3, Opcode::bit_or},       Operator{"^", 4, Opcode::bit_xor},
    Operator{"&", 5, Opcode::bit_and},      Operator{"==", 6, Opcode::seteq},
    Operator{"!=", 6, Opcode::setne},       Operator{"<<", 8, Opcode::shl},
    Operator{">>", 8, Opcode::shr},         Operator{"<=", 7, Opcode::setle},
    Operator{">=", 7, Opcode::setle, true}, Operator{"<", 7, Opcode::setlt},
    Operator{">", 7, Opcode::setlt, true},  Operator{"+", 9, Opcode::add},
    Operator{"-", 9, Opcode::sub},          Operator{"*", 10, Opcode::mul},
    Operator{"/", 10, Opcode::div},         Operator{"%", 10, Opcode::rem}};
constexpr int kUnaryPrecedence = 11;
constexpr int kDeepestExpression = 200;

/// One axis of a subscript. A slice may lack either end.
struct Subscript {
  std::optional<int64_t> first{};
  std::optional<int64_t> end{};
  bool is_slice = false;
};

Selection select(Array array, std::string_view name, const std::vector<Subscript>& subscripts) {
  // As in C and TIK, one index counts through all the axes.
  const Shape shape = subscripts.size() == 1 ? Shape{element_count(array.shape)} : array.shape;
  if (subscripts.size() > shape.size() || (element_count(shape) == 0 && !subscripts.empty())) {
    throw InputError(fmt::format("'{}' is {}, so it cannot take {} indices", name,
                                 format_hint(array), subscripts.size()));
  }
  Selection selection{.indices = ranges_of({0, 1})};
  Shape nearest;
  bool is_outside = false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t length = shape[axis];
    const Subscript own = axis < subscripts.size() ? subscripts[axis] : Subscript{.is_slice = true};
    const auto from_start = [&](int64_t index) { return index < 0 ? index + length : index; };
    const int64_t first = from_start(own.first.value_or(0));
    const Range part = Range{first, own.is_slice ? from_start(own.end.value_or(length))
                                                 : std::min(first, length) + 1} &
                       Range{0, length};
    is_outside = is_outside || (part.empty() && length > 0);
    nearest.push_back(std::clamp<int64_t>(first, 0, std::max<int64_t>(length - 1, 0)));
    if (own.is_slice) {
      selection.shape.push_back(part.size());
    }
    Ranges indices = part.size() == length ? bytes_of(selection.indices, length) : Ranges();
    for_each_member(part.size() == length || part.empty() ? Ranges() : selection.indices,
                    [&](int64_t outer) { indices += interval_of(part.shifted(outer * length)); });
    selection.indices = std::move(indices);
  }
  if (is_outside) {
    throw InputError(fmt::format("'{}' is {}, and has no such element; the nearest is {}[{}]", name,
                                 format_hint(array), name, fmt::join(nearest, ", ")));
  }
  selection.array = std::move(array);
  return selection;
}

Evaluated number(DType type, uint64_t bits, bool is_defined = true) {
  Evaluated value{{Tensor(type, {}), ranges_of({0, is_defined ? 0 : 1})}};
  std::memcpy(value.tensor.bytes().data(), &bits, size_of(type));
  return value;
}

uint64_t bits_as(DType type, const Evaluated& value) {
  if (value.tensor.elements() != 1) {
    throw InputError(fmt::format("expected one number, not an array of {}; index it",
                                 format_shape(value.tensor.shape())));
  }
  return convert(type, value.tensor.type(), value.tensor.bits_at(0));
}

Evaluated apply(const Operator& how, const Evaluated& a, const Evaluated& b) {
  const bool is_logical = how.precedence <= 2;
  if (is_logical) {
    return number(DType::i64,
                  *fold(how.opcode, DType::i64, a.is_true() ? 1 : 0, b.is_true() ? 1 : 0));
  }
  const DType type =
      is_float(a.tensor.type()) || is_float(b.tensor.type()) ? DType::f64 : DType::i64;
  if (!contains(info(how.opcode).types, type)) {
    throw InputError(fmt::format("'{}' takes integers", how.symbol));
  }
  const std::optional<uint64_t> result =
      fold(how.opcode, type, bits_as(type, how.swaps ? b : a), bits_as(type, how.swaps ? a : b));
  return number(info(how.opcode).has(Trait::compares) ? DType::i64 : type, result.value_or(0),
                result && a.undefined.empty() && b.undefined.empty());
}

/// Evaluates as it reads. Without a scope it only checks, and takes each name as 0.
class ExpressionReader {
 public:
  ExpressionReader(const Replay* replay, const Scope* scope, std::string_view text)
      : replay_(replay), scope_(scope), rest_(text) {}

  Evaluated read_all() {
    Evaluated value = read_binary(0);
    require_end();
    return value;
  }

  std::vector<Subscript> read_subscripts() {
    std::vector<Subscript> subscripts;
    while (accept("[")) {
      do {
        Subscript& subscript = subscripts.emplace_back();
        const auto read_index = [&]() -> std::optional<int64_t> {
          if (is_next(":") || (subscript.is_slice && (is_next("]") || is_next(",")))) {
            return std::nullopt;
          }
          const Evaluated index = read_binary(0);
          if (is_float(index.tensor.type()) || !index.undefined.empty()) {
            throw InputError("an index must be a defined integer");
          }
          return static_cast<int64_t>(bits_as(DType::i64, index));
        };
        subscript.first = read_index();
        if ((subscript.is_slice = accept(":"))) {
          subscript.end = read_index();
        }
      } while (accept(","));
      expect("]");
    }
    return subscripts;
  }

  void require_end() {
    if (!trimmed(rest_).empty()) {
      throw InputError(fmt::format("cannot read {}", excerpt(trimmed(rest_))));
    }
  }

 private:
  bool is_next(std::string_view symbol) { return (rest_ = trimmed(rest_)).starts_with(symbol); }
  bool accept(std::string_view symbol) {
    const bool is_there = is_next(symbol);
    rest_.remove_prefix(is_there ? symbol.size() : 0);
    return is_there;
  }
  void expect(std::string_view symbol) {
    if (!accept(symbol)) {
      throw InputError(fmt::format("expected '{}' before {}", symbol, excerpt(rest_)));
    }
  }

  std::string_view read_word() {
    const bool is_numeric = is_digit(rest_[0]) || rest_[0] == '.';
    size_t end = 1;
    const auto goes_on = [&] {
      const char next = rest_[end];
      const bool is_exponent_sign = is_numeric && (next == '-' || next == '+') &&
                                    rest_[end - 1] == 'e' && !rest_.starts_with("0x");
      end += rest_.substr(end).starts_with("->") && !is_numeric ? 1 : 0;
      return is_letter(next) || is_digit(next) || next == '_' || next == '.' || is_exponent_sign ||
             rest_.substr(end - 1).starts_with("->");
    };
    while (end < rest_.size() && goes_on()) {
      ++end;
    }
    return std::exchange(rest_, rest_.substr(end)).substr(0, end);
  }

  Evaluated read_binary(int least_precedence) {
    if (++depth_ > kDeepestExpression) {
      throw InputError(fmt::format("an expression may nest at most {} deep", kDeepestExpression));
    }
    Evaluated value = read_unary();
    while (true) {
      const auto* how = std::ranges::find_if(
          kOperators, [&](const Operator& each) { return is_next(each.symbol); });
      if (how == kOperators.end() || how->precedence <= least_precedence) {
        --depth_;
        return value;
      }
      accept(how->symbol);
      value = apply(*how, value, read_binary(how->precedence));
    }
  }

  Evaluated read_unary() {
    if (accept("(")) {
      Evaluated value = read_binary(0);
      expect(")");
      return value;
    }
    if (accept("-")) {
      return apply({"-", kUnaryPrecedence, Opcode::sub}, number(DType::i64, 0),
                   read_binary(kUnaryPrecedence));
    }
    if (accept("~")) {
      return apply({"~", kUnaryPrecedence, Opcode::bit_xor}, number(DType::i64, UINT64_MAX),
                   read_binary(kUnaryPrecedence));
    }
    if (accept("*")) {
      Evaluated value = read_binary(kUnaryPrecedence);
      if (scope_ == nullptr) {
        return value;
      }
      if (!value.selection || value.selection->indices.empty()) {
        throw InputError("'*' takes a pointer or an array");
      }
      const int64_t first = boost::icl::first(value.selection->indices);
      return {value.at(0), Selection{value.selection->array, ranges_of({first, first + 1})}};
    }
    if (accept("!")) {
      return number(DType::i64, read_binary(kUnaryPrecedence).is_true() ? 0 : 1);
    }
    if (rest_.empty() || !(is_letter(rest_[0]) || is_digit(rest_[0]) ||
                           std::string_view("_$%.").find(rest_[0]) != std::string_view::npos)) {
      throw InputError(fmt::format("expected a name or a number before {}", excerpt(rest_)));
    }
    const std::string_view word = read_word();
    if (is_digit(word[0]) || word[0] == '.') {
      const bool is_whole = word.starts_with("0x") || std::ranges::all_of(word, is_digit);
      const DType type = is_whole ? DType::i64 : DType::f64;
      return number(type, parse_value(type, word));
    }
    return read_name(std::string(word));
  }

  [[nodiscard]] std::optional<Evaluated> built_in(const std::string& name) const {
    if (!name.starts_with('$')) {
      return std::nullopt;
    }
    const std::vector<std::string> names{"$core", "$block", "$hit"};
    const size_t index = std::ranges::find(names, name) - names.begin();
    if (index == names.size()) {
      throw InputError(unknown_name("name", name, names));
    }
    return number(DType::i64, scope_ == nullptr ? 0
                              : index == 0      ? scope_->state.number
                              : index == 1      ? scope_->state.core->block()
                                                : scope_->state.visits.hits(scope_->line));
  }

  /// "r3", "%name" or an argument's name, with its type if that is known.
  [[nodiscard]] static std::optional<Argument> register_named(const Program& program,
                                                              const std::string& name) {
    const auto argument = std::ranges::find(program.arguments, name, &Argument::name);
    if (argument != program.arguments.end() && !program.find_buffer(name)) {
      return *argument;
    }
    for (const auto& [reg, own] : program.register_names) {
      if (name == own || name == '%' + own) {
        return Argument{.reg = reg};
      }
    }
    const std::optional<int64_t> index =
        name.starts_with('r') ? parse_integer(name.substr(1)) : std::nullopt;
    return index && *index >= 0 && *index < program.register_count
               ? std::optional(Argument{.reg = static_cast<Register>(*index)})
               : std::nullopt;
  }

  /// A register has no type of its own, so it takes that of the instructions that set it.
  [[nodiscard]] Evaluated read_register(Argument named) const {
    const Operand operand = Operand::reg(named.reg);
    for (const Instruction& each : scope_->tracker.own_program().instructions) {
      const InstructionInfo& row = info(each.opcode);
      if (row.operands.starts_with('d') && each.operands[0] == operand && is_float(each.type) &&
          !row.has(Trait::compares)) {
        named.type = each.type;
      }
    }
    return number(named.type, scope_->state.value_of(operand),
                  scope_->state.is_defined(operand, named.type));
  }

  ArrayForm read_form() {
    ArrayForm form;
    for (const std::string& item : split_items(std::exchange(rest_, "").substr(1))) {
      const auto [key, value] = split_assignment(item, "KEY=VALUE, such as type=f16");
      form.set(key, value);
    }
    return form;
  }

  Evaluated read_name(std::string name) {
    if (std::optional<Evaluated> value = built_in(name)) {
      return *value;
    }
    if (replay_ == nullptr) {
      throw InputError(fmt::format("expected a number, not {}", excerpt(name)));
    }
    // An array of tensors has a variable for each.
    const std::string indexed = name + std::string(rest_.substr(0, rest_.find(']') + 1));
    if (scope_ != nullptr && rest_.starts_with('[') && scope_->variable(indexed) != nullptr) {
      rest_.remove_prefix(indexed.size() - name.size());
      name = indexed;
    }
    const size_t comma = rest_.find(',');
    const bool has_form = depth_ == 1 && comma != std::string_view::npos &&
                          rest_.find('=', comma) != std::string_view::npos &&
                          rest_.find_first_of("[(") == std::string_view::npos;
    if (has_form) {
      name += trimmed(std::exchange(rest_, rest_.substr(comma)).substr(0, comma));
    }
    const ArrayForm form = has_form ? read_form() : ArrayForm{};
    const std::vector<Subscript> subscripts = read_subscripts();

    const Variable* variable = scope_ != nullptr ? scope_->variable(name) : nullptr;
    if (variable != nullptr && variable->shape.empty() && !form.shape && subscripts.empty()) {
      return {read(replay_->program, *variable), {}, variable};
    }
    const auto reg =
        variable != nullptr
            ? std::nullopt
            : register_named(scope_ != nullptr ? scope_->tracker.own_program() : replay_->program,
                             name);
    if (!reg) {
      require_name(*replay_, name);
    }
    if (scope_ == nullptr) {
      return number(DType::i64, 0);
    }
    if (reg) {
      return read_register(*reg);
    }
    std::optional<Array> array = scope_->array(name, form);
    if (!array) {
      throw NoValue(
          fmt::format("'{}' has no value here: it is yet to be set, or has been freed", name));
    }
    Selection selection = select(std::move(*array), name, subscripts);
    return {read(selection.array, selection.indices, selection.shape), std::move(selection)};
  }

  const Replay* replay_;
  const Scope* scope_;
  std::string_view rest_;
  int depth_ = 0;
};

}  // namespace

Selection select(Array array, std::string_view name, std::string_view subscripts) {
  ExpressionReader reader(nullptr, nullptr, subscripts);
  const std::vector<Subscript> all = reader.read_subscripts();
  reader.require_end();
  return select(std::move(array), name, all);
}

int64_t only_index(const Selection& selection, std::string_view name) {
  const int64_t first = selection.indices.empty() ? 0 : boost::icl::first(selection.indices);
  if (count_of(selection.indices) != 1) {
    throw InputError(fmt::format("'{}' is {}; name one element, such as {}{}", name,
                                 format_hint(selection.array), name,
                                 format_index(first, selection.array.shape)));
  }
  return first;
}

bool Evaluated::is_true() const {
  return from_register<double>(bits_as(DType::f64, *this)) != 0 && undefined.empty();
}

Evaluated evaluate(const Scope& scope, std::string_view text) {
  return ExpressionReader(&scope.tracker.replay, &scope, text).read_all();
}

void check_expression(const Replay& replay, std::string_view text) {
  ExpressionReader(&replay, nullptr, text).read_all();
}

}  // namespace npusim::debug
