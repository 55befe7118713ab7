#include "api/run/execute.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/look_back/look_back.h"
#include "api/run/binding.h"
#include "isa/errors.h"
#include "sources/arguments.h"
#include "traces/accuracy.h"
#include "traces/text.h"

namespace npusim::api {
namespace {

/// A `GM_ADDR` takes any bytes, so a wrong type shows only as a failed run.
void doubt_types(const Request& request, const Lowered& lowered, const Bound& bound,
                 std::vector<std::string>& notes) {
  if (lowered.assumes_type) {
    notes.emplace_back(
        "tensors of no stated type are float32; if the kernel is for another, pass --dtype");
  }
  const Program& program = *lowered.program;
  for (BufferId id = 0; program.dialect == "ascend-c" && id < bound.tensors.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    const DType usual =
        request.defaults.type.value_or(buffer.type == DType::f64 ? DType::f32 : buffer.type);
    if (bound.tensors[id].before && !bound.tensors[id].is_random && is_float(buffer.type) &&
        is_float(usual) && buffer.type != usual) {
      notes.push_back(
          fmt::format("'{}' is given as {}, not {}, and a GM_ADDR reads its bytes unconverted",
                      buffer.name, name_of(buffer.type), name_of(usual)));
    }
  }
}

/// An operator's caller provides every output, also those that its attributes leave unused, and
/// room for the largest shape that it may compute.
void excuse_unused_room(const Lowered& lowered, const Bound& bound, bool is_strict,
                        std::vector<Finding>& findings) {
  const auto is_unwritten = [](const Finding& one) {
    return one.kind == FindingKind::unwritten_output && !one.site.buffer.empty();
  };
  const auto id_of = [&](const Finding& one) {
    return *lowered.program->find_buffer(one.site.buffer);
  };
  std::erase_if(findings, [&](const Finding& one) {
    return is_unwritten(one) &&
           one.site.begin >= std::ssize(output_of(lowered, bound, id_of(one)).bytes());
  });
  const auto returned = std::ranges::count_if(lowered.program->buffers, is_returned, &Buffer::role);
  const bool writes_another = std::ranges::count_if(findings, is_unwritten) < returned;
  for (Finding& finding : findings) {
    if (!is_strict && writes_another && is_unwritten(finding) &&
        !bound.tensors[id_of(finding)].argument->is_wanted() &&
        finding.site.end - finding.site.begin ==
            std::ssize(bound.tensors[id_of(finding)].memory->bytes())) {
      finding.severity = Severity::warning;
    }
  }
}

void collect_tensors(const Launch& launch, const Lowered& lowered, const Bound& bound,
                     Result& result) {
  const std::vector<Buffer>& buffers = result.program->buffers;
  for (size_t id = 0; id < buffers.size(); ++id) {
    if (is_returned(buffers[id].role) && !launch.timing_only) {
      result.outputs.emplace_back(buffers[id].name, output_of(lowered, bound, id));
    }
    if (bound.tensors[id].is_random) {
      result.random_inputs.push_back(buffers[id].name);
    }
  }
}

void keep_tensors(const Request& request, OutputSet& outputs, Result& result) {
  for (size_t i = 0; i < request.dumps.size(); ++i) {
    if (const Dump& dump = request.dumps[i]; !dump.output_file.empty() && result.dumps[i]) {
      outputs.keep_tensor(dump.output_file, dump.buffer, *result.dumps[i]);
    }
  }
  for (const TensorArgument& tensor : request.tensors) {
    if (tensor.output_file.empty()) {
      continue;
    }
    if (result.status == Status::ok) {
      outputs.keep_tensor(
          tensor.output_file, tensor.name,
          std::ranges::find(result.outputs, tensor.name, &NamedTensors::value_type::first)->second);
    } else {
      result.simulation.notes.push_back(
          fmt::format("{} is not written, since the kernel is at fault", tensor.output_file));
    }
  }
}

}  // namespace

void judge(Result& result) {
  const auto& findings = result.simulation.findings;
  const auto error = std::ranges::find(findings, Severity::error, &Finding::severity);
  const auto mismatch = std::ranges::find_if(
      result.checks, [](const Check& check) { return !check.comparison.matches(); });
  if (error != findings.end()) {
    result.status = Status::fault;
    result.failure = fmt::format("{}: {}", name_of(error->kind),
                                 error->message.substr(0, error->message.find('\n')));
  } else if (mismatch != result.checks.end()) {
    result.status = Status::mismatch;
    result.failure =
        fmt::format("{} of {} elements of '{}' differ from {}", mismatch->comparison.mismatches,
                    mismatch->comparison.compared, mismatch->tensor, mismatch->against);
  }
}

RunFiles::RunFiles(const Request& request, OutputSet& outputs) : set(&outputs) {
  const auto needs_values = [](const TensorArgument& tensor) {
    return !tensor.output_file.empty() || tensor.has_expected();
  };
  if (request.launch.timing_only && (!request.dumps.empty() || request.expectation ||
                                     std::ranges::any_of(request.tensors, needs_values))) {
    throw InputError("--timing-only computes no values to write, dump or compare");
  }
  if (!request.trace_file.empty()) {
    trace_format = traces::trace_format_of(request.trace_file);
    trace = outputs.open(request.trace_file);
  }
  for (const TensorArgument& tensor : request.tensors) {
    outputs.open_tensor(tensor.output_file, tensor.name, true);
  }
  for (const Dump& dump : request.dumps) {
    outputs.open_tensor(dump.output_file, dump.buffer, false);
  }
}

std::unique_ptr<traces::TraceWriter> attach_listeners(const Request& request, int64_t slices,
                                                      const RunFiles& files, Launch& launch,
                                                      Result& result) {
  if (slices > 0) {
    const auto recording = std::make_shared<traces::Recording>(request.filter, slices);
    launch.listeners.push_back(recording.get());
    result.recording = recording;
  }
  std::unique_ptr<traces::TraceWriter> trace;
  if (files.trace != nullptr) {
    trace = traces::make_trace_writer(files.trace_format, files.trace->stream(), request.filter);
    launch.listeners.push_back(trace.get());
  }
  return trace;
}

void take_figures(Result& result) {
  result.cycles = result.simulation.timing.cycles;
  result.time_us = static_cast<double>(result.cycles) / result.chip->clock_mhz;
  result.grounding = traces::grounding_line(
      result.chip->name, traces::grounding_of(*result.chip, result.simulation.timing));
}

Result execute(const Request& request, const Prepared& prepared, SharedWork& shared, int64_t slices,
               const RunFiles& files) {
  const Lowered& lowered = prepared.lowered;
  Result result{.parameters = sources::overridden(lowered.parameters, request.parameters),
                .tiling = lowered.tiling,
                .program = lowered.program,
                .chip = prepared.chip};

  result.timing_only = request.launch.timing_only;
  Launch launch = request.launch;
  launch.cores = request.cores;
  const Bound bound = bind_tensors(request, prepared, shared);
  launch.bindings = bound.bindings;
  launch.arguments =
      sources::bind_arguments(*lowered.program, lowered.parameters, request.parameters,
                              [&](BufferId id) { return *bound.tensors[id].shape; });
  LookBack look_back(request, prepared, shared, bound, launch);
  const auto trace = attach_listeners(request, slices, files, launch, result);

  try {
    result.simulation = simulate(*result.program, *result.chip, launch);
  } catch (const CycleLimitPassed&) {
    return stopped_result(launch.cycle_limit.value_or(0));
  }

  std::ranges::copy(lowered.notes, std::back_inserter(result.simulation.notes));
  if (result.simulation.completed && !launch.timing_only) {
    result.checks = verify(request, lowered, bound, shared);
  }
  if (lowered.tiling) {
    excuse_unused_room(lowered, bound, launch.strict, result.simulation.findings);
  }
  take_figures(result);
  judge(result);
  if (!result.failure.empty()) {
    doubt_types(request, lowered, bound, result.simulation.notes);
  }
  if (files.gate != nullptr) {
    files.gate->judge(result);
  }
  collect_tensors(launch, lowered, bound, result);
  if (trace) {
    files.set->keep(*files.trace, trace->describe());
  }
  if (files.set != nullptr) {
    look_back.add_to(result);
    keep_tensors(request, *files.set, result);
  }
  return result;
}

}  // namespace npusim::api
