// What declaration.hpp, transform.hpp and step.hpp leave to a source file.

#include <planeflow/declaration.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "chain/built_chain.hpp"
#include "common/refuse.hpp"

namespace planeflow {

using detail::refuse_parameter;

double Incoming::required_rate(std::string_view asker) const {
  if (sample_rate) return *sample_rate;
  throw detail::MissingRate(Error::Kind::invalid_argument,
                            fmt::format("{} needs a sample_rate", asker));
}

double Incoming::exact_samples(Duration duration, std::string_view asker) const {
  if (!duration.in_seconds) return duration.amount;
  return duration.amount * required_rate(fmt::format("{} in seconds", asker));
}

std::size_t Incoming::samples(Duration duration, std::string_view asker, double least,
                              double most) const {
  const double count = std::round(exact_samples(duration, asker));
  if (!(count >= least && count <= most)) {
    refuse_parameter(
        fmt::format("{} is {} samples; allowed: {} to 2^{}", asker, count, least, std::log2(most)));
  }
  return static_cast<std::size_t>(count);
}

const Parameter& Declaration::parameter(std::string_view wanted) const {
  std::vector<std::string_view> names;
  for (const Parameter& each : parameters) {
    if (each.name == wanted) return each;
    names.emplace_back(each.name);
  }
  if (names.empty()) names.emplace_back("none");
  refuse_parameter(
      fmt::format("{} has no parameter \"{}\"; it has: {}", name, wanted, fmt::join(names, ", ")));
}

Values Declaration::parse_required(std::string_view text) const {
  std::vector<const Parameter*> required;
  std::string form;
  for (const Parameter& each : parameters) {
    if (!each.rules.required) continue;
    if (!required.empty()) form += separator;
    form += each.placeholder();
    required.push_back(&each);
  }
  Values values;
  std::string_view rest = text;
  for (const Parameter* each : required) {
    const bool last = each == required.back();
    const std::size_t end = last ? rest.size() : rest.find(separator);
    if (end == std::string_view::npos) {
      refuse_parameter(fmt::format("{}: \"{}\" is not {}", name, text, form));
    }
    values[each->name] = each->parse(rest.substr(0, end));
    if (!last) rest.remove_prefix(end + 1);
  }
  return values;
}

Axis Axis::time(std::optional<double> sample_rate, double first, double step) {
  const double rate = sample_rate.value_or(1);
  return {"time", sample_rate ? "s" : "samples", first / rate, step / rate};
}

Axis Axis::frequency(std::optional<double> sample_rate, double first, double step) {
  const double rate = sample_rate.value_or(1);
  return {"frequency", sample_rate ? "Hz" : "cycles per sample", first * rate, step * rate};
}

Axes Transform::axes(std::size_t /*length*/) const { return {}; }

Values Transform::rows_as_parameters(std::size_t /*length*/) const { return {}; }

void Transform::on_host(const HostChunk& /*chunk*/, const TransformWork& /*work*/,
                        Span<std::byte> /*scratch*/) const {
  refuse_parameter("a transform says that it runs on the host, but has no on_host");
}

void Transform::on_cuda(const CudaChunk& /*chunk*/, const Batch<TransformWork>& /*batch*/,
                        Span<std::byte> /*scratch*/) const {
  refuse_parameter("a transform says that it runs on CUDA, but has no on_cuda");
}

void Step::on_cuda(const CudaChunk& /*chunk*/, const Batch<StepWork>& /*batch*/) const {
  refuse_parameter("a step says that it runs on CUDA, but has no on_cuda");
}

}  // namespace planeflow
