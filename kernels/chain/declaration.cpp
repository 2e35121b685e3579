// What declaration.hpp, transform.hpp and step.hpp leave to a source file.

#include <planeflow/declaration.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "chain/built_chain.hpp"
#include "chain/samples.hpp"
#include "common/refuse.hpp"

namespace planeflow {

using detail::refuse_parameter;

double Incoming::required_rate(std::string_view asker) const {
  if (sample_rate) return *sample_rate;
  throw detail::MissingRate(Error::Kind::invalid_argument,
                            fmt::format("{} needs a sample_rate", asker));
}

std::size_t Incoming::samples(Duration duration, std::string_view asker) const {
  const double rate = duration.in_seconds ? required_rate(fmt::format("{} in seconds", asker)) : 1;
  const double count = std::round(duration.amount * rate);
  if (!(count >= 1 && count <= 0x1p48)) {
    refuse_parameter(fmt::format("{} is {} samples; allowed: 1 to 2^48", asker, count));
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

void Transform::on_host(const HostChunk& /*chunk*/, const TransformWork& /*work*/,
                        Span<std::byte> /*scratch*/) const {
  refuse_parameter("a transform says that it runs on the host, but has no on_host");
}

void Transform::on_cuda(const CudaChunk& /*chunk*/, const Batch<TransformWork>& /*batch*/,
                        Span<std::byte> /*scratch*/) const {
  refuse_parameter("a transform says that it runs on CUDA, but has no on_cuda");
}

void PlaneStep::on_cuda(const CudaChunk& /*chunk*/, const Batch<StepWork>& /*batch*/) const {
  refuse_parameter("a step says that it runs on CUDA, but has no on_cuda");
}

void Signal::read(std::size_t first, std::span<double> samples) const {
  const std::size_t count = first < length ? std::min(samples.size(), length - first) : 0;
  std::ranges::fill(samples.subspan(count), 0);
  if (count == 0) return;
  detail::with_sample_type(dtype, [&]<class Sample>(Sample /*type*/) {
    if constexpr (detail::SampleParts<Sample>::count > 1) {
      refuse_parameter("a step of the chain takes no complex samples");
    } else {
      std::vector<Sample> stored(count);
      read_bytes(first, std::as_writable_bytes(std::span(stored)));
      std::ranges::transform(stored, samples.begin(), detail::sample_value<Sample>);
    }
  });
}

Signal Signal::part(std::size_t which) const {
  if (which > 1 || detail::parts_of(dtype) == 1) {
    refuse_parameter(fmt::format("a signal of {} has no part {}", dtype.name(), which));
  }
  const DType number = detail::number_type(dtype);
  return {number, length,
          [read = read_bytes, size = number.bytes, which](std::size_t first,
                                                          std::span<std::byte> bytes) {
            std::vector<std::byte> both(2 * bytes.size());
            read(first, both);
            for (std::size_t at = 0; at < bytes.size(); at += size) {
              std::memcpy(&bytes[at], &both[2 * at + which * size], size);
            }
          }};
}

Signal Signal::from_parts(const Signal& real, const Signal& imaginary) {
  using Sample = std::complex<float>;
  return {dtype_of<Sample>, real.length, [=](std::size_t first, std::span<std::byte> bytes) {
            std::vector<double> re(bytes.size() / sizeof(Sample));
            std::vector<double> im(re.size());
            real.read(first, re);
            imaginary.read(first, im);
            for (std::size_t i = 0; i < re.size(); ++i) {
              const Sample sample(static_cast<float>(re[i]), static_cast<float>(im[i]));
              std::memcpy(&bytes[i * sizeof sample], &sample, sizeof sample);
            }
          }};
}

}  // namespace planeflow
