#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>

#include "api/run/binding.h"
#include "api/run/parallel.h"
#include "sim/host_threads.h"

namespace npusim::api {
namespace {

/// Stays in the host's cache from the reference's stores to the comparison's loads.
constexpr size_t kChunkBytes = size_t{256} << 10;
constexpr size_t kPartBytes = 16 * kChunkBytes;
constexpr size_t kLargestKeptReference = SharedWork::kMostBytes / 4;

std::vector<Tensor> inputs_of(const Lowered& lowered, const Bound& bound) {
  std::vector<Tensor> inputs;
  for (size_t id = 0; id < bound.tensors.size(); ++id) {
    if (is_supplied(lowered.program->buffers[id].role)) {
      inputs.push_back(bound.tensors[id].before.value_or(Tensor()));
    }
  }
  return inputs;
}

class ReferenceCheck {
 public:
  ReferenceCheck(const Request& request, const Lowered& lowered, const Bound& bound,
                 SharedWork& shared)
      : request_(request), lowered_(lowered), shared_(shared), inputs_(inputs_of(lowered, bound)) {
    if (request.verify && lowered.tolerance) {
      tolerance_ = lowered.tolerance(inputs_);
    }
  }

  Comparison compare(const std::string& name, const Tensor& actual) {
    const std::span<const std::byte> bytes = actual.bytes();
    if (shared_.keeps_references && !lowered_.reference_key.empty() &&
        bytes.size() <= kLargestKeptReference) {
      return compare_tensors(actual, kept_reference(name, actual), tolerance_);
    }
    const auto poll = [&] { request_.launch.poll_if_set(); };
    // Only a mismatch needs the elements in order, to list the first ones.
    const size_t parts = bytes.size() / kPartBytes + 1;
    const int threads = host_threads(request_.launch.threads);
    if (parts > 1 && threads > 1) {
      std::atomic<bool> matches = true;
      const auto check_part = [&](size_t part, const Poll& stop_if_asked) {
        const size_t first = part * kPartBytes;
        if (matches && !compare_part(name, actual, first,
                                     std::min(bytes.size(), first + kPartBytes), stop_if_asked)
                            .matches()) {
          matches = false;
        }
      };
      watched_parallel_for(parts, threads, check_part, [&](size_t) { poll(); });
      if (matches) {
        return {.type = actual.type(), .tolerance = tolerance_, .compared = actual.elements()};
      }
    }
    return compare_part(name, actual, 0, bytes.size(), poll);
  }

 private:
  Comparison compare_part(const std::string& name, const Tensor& actual, size_t begin, size_t end,
                          const Poll& poll) const {
    Comparison comparison{.type = actual.type(), .tolerance = tolerance_};
    std::vector<std::byte> chunk(
        std::min(std::max(kChunkBytes, lowered_.reference_chunk_bytes), end - begin));
    for (size_t done = begin; done < end; done += chunk.size()) {
      chunk.resize(std::min(chunk.size(), end - done));
      lowered_.reference(inputs_, name, static_cast<int64_t>(done) / size_of(actual.type()), chunk);
      comparison.add(actual.bytes().subspan(done, chunk.size()), chunk);
      poll();
    }
    return comparison;
  }

  /// Within one sweep, an input's data follow from its type, its shape and the seed.
  Tensor kept_reference(const std::string& name, const Tensor& actual) {
    std::string key =
        fmt::format("reference {} {}\n{}", request_.seed, name, lowered_.reference_key);
    for (const Tensor& input : inputs_) {
      key += '\n' + format_hint(input.form());
    }
    return shared_.tensors.get(key, actual.bytes().size(), [&] {
      Tensor expected(actual.type(), actual.shape());
      if (expected.elements() > 0) {
        lowered_.reference(inputs_, name, 0, expected.bytes());
      }
      return expected;
    });
  }

  const Request& request_;
  const Lowered& lowered_;
  SharedWork& shared_;
  std::vector<Tensor> inputs_;
  Tolerance tolerance_;
};

void check_expectation(const Request& request, const Lowered& lowered, const Bound& bound,
                       std::vector<Check>& checks) {
  const std::vector<Buffer>& buffers = lowered.program->buffers;
  NamedTensors inputs;
  std::vector<std::string> outputs;
  for (size_t id = 0; id < bound.tensors.size(); ++id) {
    if (is_supplied(buffers[id].role) && bound.tensors[id].before) {
      inputs.emplace_back(buffers[id].name, *bound.tensors[id].before);
    }
    if (is_returned(buffers[id].role)) {
      outputs.push_back(buffers[id].name);
    }
  }
  const Parameters parameters = sources::overridden(lowered.parameters, request.parameters);
  for (const auto& [given, expected] : request.expectation(inputs, parameters)) {
    if (given.empty() && outputs.size() != 1) {
      throw InputError(
          fmt::format("expect: the outputs are [{}], so return a mapping from their names",
                      fmt::join(outputs, ", ")));
    }
    const std::string name = given.empty() ? outputs[0] : given;
    sources::require_name("output", name, outputs);
    const BufferId id = lowered.program->find_buffer(name).value();
    checks.push_back({name, "the expected tensor", *bound.tensors[id].shape,
                      compare_output(output_of(lowered, bound, id), expected, request.tolerance),
                      expected});
  }
}

}  // namespace

Comparison compare_output(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  const int64_t common = std::min(actual.elements(), expected.elements());
  Comparison comparison = compare_tensors(actual.view(actual.type(), {common}),
                                          expected.view(expected.type(), {common}), tolerance);
  comparison.surplus = actual.elements() - expected.elements();
  comparison.compared += std::abs(comparison.surplus);
  comparison.mismatches += std::abs(comparison.surplus);
  return comparison;
}

std::vector<Check> verify(const Request& request, const Lowered& lowered, const Bound& bound,
                          SharedWork& shared) {
  ReferenceCheck reference(request, lowered, bound, shared);
  std::vector<Check> checks;
  for (size_t id = 0; id < bound.tensors.size(); ++id) {
    const Buffer& buffer = lowered.program->buffers[id];
    const BoundTensor& tensor = bound.tensors[id];
    if (is_returned(buffer.role) && request.verify && lowered.reference) {
      checks.push_back({buffer.name, "the reference", *tensor.shape,
                        reference.compare(buffer.name, *tensor.memory)});
    }
    if (tensor.expected) {
      const auto* path = std::get_if<std::string>(&tensor.argument->expected);
      checks.push_back(
          {buffer.name, path != nullptr ? *path : "the expected tensor", *tensor.shape,
           compare_output(output_of(lowered, bound, id), *tensor.expected, request.tolerance),
           tensor.expected});
    }
  }
  if (request.expectation) {
    check_expectation(request, lowered, bound, checks);
  }
  for (Check& check : checks) {
    check.expected = check.comparison.matches() ? std::nullopt : check.expected;
  }
  return checks;
}

Tensor expected_of(const Check& check, const Lowered& lowered, const Bound& bound) {
  if (check.expected) {
    return *check.expected;
  }
  Tensor expected(check.comparison.type, check.shape);
  lowered.reference(inputs_of(lowered, bound), check.tensor, 0, expected.bytes());
  return expected;
}

}  // namespace npusim::api
