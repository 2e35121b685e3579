#include <planeflow/scalogram.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/commands.hpp"
#include "scalogram/paths.hpp"

namespace planeflow {
namespace {

constexpr std::size_t most_scales = 1'000'000;

std::vector<double> parse_scales(std::string_view text) {
  const char separator = text.find(':') == std::string_view::npos ? ',' : ':';
  std::vector<std::string_view> fields;
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    fields.push_back(text.substr(start, end - start));
  }
  const std::string flag = "--scales";
  if (separator == ':') {
    if (fields.size() != 3) {
      detail::refuse_parameter(fmt::format("{}: \"{}\" is not MIN:MAX:COUNT", flag, text));
    }
    return Scalogram::geometric_scales(detail::parse_number(fields[0], flag),
                                       detail::parse_number(fields[1], flag),
                                       detail::parse_count(fields[2], flag));
  }
  std::vector<double> scales;
  scales.reserve(fields.size());
  for (const std::string_view field : fields) scales.push_back(detail::parse_number(field, flag));
  return scales;
}

}  // namespace

std::vector<double> Scalogram::geometric_scales(double min, double max, std::size_t count) {
  if (!(min > 0 && max > 0 && std::isfinite(min * max)) || count < 1 || count > most_scales) {
    detail::refuse_parameter(
        fmt::format("scales {}:{}:{} need positive ends and a count from 1 to {}", min, max, count,
                    most_scales));
  }
  // NumPy's steps, in its order: a scale's last bit can move a tap.
  std::vector<double> scales(count);
  const double step = (std::log10(max) - std::log10(min)) / static_cast<double>(count - 1);
  for (std::size_t i = 1; i + 1 < count; ++i) {
    scales[i] = std::pow(10.0, static_cast<double>(i) * step + std::log10(min));
  }
  scales.back() = max;
  scales.front() = min;
  return scales;
}

Shape Scalogram::shape(std::size_t length) const {
  detail::require_samples(length);
  return {scales.size(), length};
}

template <>
std::shared_ptr<const detail::Transform> detail::compile(const Scalogram& parameters) {
  [[maybe_unused]] const auto bank = std::make_shared<const FilterBank>(parameters);
  Transform transform{"scalogram", [parameters](std::size_t n) { return parameters.shape(n); }};
#if PLANEFLOW_HAS_FFTW
  add_host_path(transform, bank);
#endif
#if PLANEFLOW_HAS_CUDA
  add_cuda_path(transform, bank);
#endif
  return std::make_shared<const Transform>(std::move(transform));
}

namespace detail {

Command scalogram_command() {
  return {"scalogram",
          "The magnitude of the continuous wavelet transform, as PyWavelets' cwt",
          {{"--scales", "LIST", "2,4,8 or MIN:MAX:COUNT in geometric steps; a row for each", true},
           {"--wavelet", "NAME",
            "mexh, morl, gausN, cgauN, cmorB-C, shanB-C or fbspM-B-C [cmor1.5-1.0]"},
           {"--precision", "N", "Sample the wavelet at 2^N points [12]"}},
          [](const Arguments& arguments) {
            Scalogram scalogram{parse_scales(arguments.values.at("--scales"))};
            scalogram.wavelet = arguments.text("--wavelet").value_or(scalogram.wavelet);
            scalogram.precision = arguments.count("--precision").value_or(scalogram.precision);
            return compile(scalogram);
          }};
}

}  // namespace detail
}  // namespace planeflow
