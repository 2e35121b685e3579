// The steps that only pick samples, and `Standardize`. A plan applies them where it loads samples.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/steps.hpp>

#include "common/refuse.hpp"
#include "steps/along_time/along_time.hpp"

namespace planeflow {
namespace {

class FixLengthStep final : public SignalCut {
 public:
  FixLengthStep(const FixLength& parameters, const Incoming& incoming)
      : parameters_(parameters), length_(incoming.samples(parameters.length, "length")) {}

  [[nodiscard]] Parts parts(std::size_t length) const override {
    if (parameters_.refuse_longer && length > length_) {
      throw Error(
          Error::Kind::invalid_data,
          fmt::format("it is longer than {0}, with {1} samples against {2}; `FixLength={0}` "
                      "cuts it, and `Window={0}` with `Window.pad_last` gives a plane for "
                      "each part",
                      Parameter().format(parameters_.length), length, length_));
    }
    return {.length = length_};
  }

  [[nodiscard]] std::vector<std::string> warnings(std::size_t length) const override {
    if (!parameters_.warn_if_cut || length <= length_) return {};
    return {fmt::format(
        "only the first {} of its {} samples are used; `Window={}` with `Window.pad_last` uses all",
        length_, length, Parameter().format(parameters_.length))};
  }

 private:
  FixLength parameters_;
  std::size_t length_;
};

/// `FixLength::repeat`. A view cannot wrap around, so this copies the samples.
class RepeatStep final : public detail::FillingStep<SignalStep, detail::Repeated> {
 public:
  RepeatStep(std::shared_ptr<const SignalCut> cut, std::size_t length)
      : FillingStep({length}), cut_(std::move(cut)) {}

  [[nodiscard]] Traits traits() const override {
    return {.offset = Offset::kept_between_zeros, .cost = 4};
  }

  [[nodiscard]] Shape shape(const Shape& in) const override {
    return {in.rows, cut_->parts(in.columns).length, in.channels};
  }

  [[nodiscard]] Tile needs(const Shape& in, const Tile& out) const override {
    const Interval within{out.columns.first % in.columns, out.columns.count};
    return {in, out.rows, within.end() <= in.columns ? within : Interval{0, in.columns}};
  }

  // A run at a time, since a division for each sample would cost more than a spectrogram.
  void on_host(const StepWork& work) const override {
    const auto& [in, out, extremes, scratch] = work;
    const std::size_t period = in.plane.columns;
    const std::size_t repeated = std::max(out.plane.columns / period, std::size_t{1}) * period;
    std::ranges::fill(out.values(), 0.0F);
    for (std::size_t at = out.columns.first; at < std::min(out.columns.end(), repeated);) {
      const std::size_t count = std::min(period - at % period, out.columns.end() - at);
      for (std::size_t row = out.rows.first; row < out.rows.end(); ++row)
        std::copy_n(&in(row, at % period), count * out.plane.channels, &out(row, at));
      at += count;
    }
  }

  [[nodiscard]] std::vector<std::string> warnings(std::size_t length) const override {
    return cut_->warnings(length);
  }

 private:
  std::shared_ptr<const SignalCut> cut_;
};

std::ptrdiff_t offset_in_samples(Duration offset, const Incoming& incoming) {
  const double samples = std::round(incoming.exact_samples(offset, "offset"));
  if (std::abs(samples) <= 0x1p48) return static_cast<std::ptrdiff_t>(samples);
  detail::refuse_parameter(fmt::format("offset is {} samples; allowed: -2^48 to 2^48", samples));
}

class WindowStep final : public SignalCut {
 public:
  WindowStep(const Window& parameters, const Incoming& incoming)
      : length_(incoming.samples(parameters.length, "window")),
        step_(incoming.samples(parameters.step.value_or(parameters.length), "step")),
        settings_{incoming.exact_samples(parameters.length, "window"),
                  incoming.exact_samples(parameters.step.value_or(parameters.length), "step"),
                  offset_in_samples(parameters.offset, incoming),
                  incoming.samples(parameters.context, "context", 0, 0x1p32), parameters.pad_last} {
  }

  [[nodiscard]] Parts parts(std::size_t length) const override {
    return {count(length), step_, length_};
  }
  [[nodiscard]] std::optional<WindowSettings> window() const override { return settings_; }

  [[nodiscard]] std::vector<std::string> warnings(std::size_t length) const override {
    if (count(length) > 0) return {};
    return {
        fmt::format("its {} samples are fewer than a window's {}, so it gives no plane; "
                    "`Window.pad_last` fills the window with zeros",
                    length, length_)};
  }

 private:
  [[nodiscard]] std::size_t count(std::size_t length) const {
    if (length < length_) return settings_.pads ? 1 : 0;
    if (!settings_.pads) return 1 + (length - length_) / step_;
    return std::min(1 + detail::divide_up(length - length_, step_),
                    detail::divide_up(length, step_));
  }

  std::size_t length_;
  std::size_t step_;
  WindowSettings settings_;
};

struct StandardizeStep final : detail::Standardization {
  explicit StandardizeStep(const Standardize& parameters) {
    center_first = parameters.center_first;
  }
};

}  // namespace

Declaration FixLength::declaration() {
  Declaration declared = declare<FixLength, FixLengthStep>(
      "length", "Cut or zero-pad each signal to N samples, or to a time such as 2.5s",
      {{"length",
        &FixLength::length,
        "The length of every signal",
        {.least = 0, .most = 0x1p32, .required = true}},
       {"warn_if_cut", &FixLength::warn_if_cut, "Name each signal that --length cuts"},
       {"refuse_longer", &FixLength::refuse_longer, "Stop at a signal that would be cut"},
       {"repeat", &FixLength::repeat,
        "Before padding a signal, repeat it as often as it fits whole"}});
  declared.make = [make_cut = declared.make](
                      const Values& values,
                      const Incoming& incoming) -> Declaration::Implementation {
    auto cut = std::get<std::shared_ptr<const SignalCut>>(make_cut(values, incoming));
    if (!std::get<bool>(values.at("repeat"))) return cut;
    return std::make_shared<const RepeatStep>(cut, cut->parts(1).length);
  };
  return declared;
}

Declaration Window::declaration() {
  return with_effect(
      Declaration::Effect::makes_windows,
      declare<Window, WindowStep>(
          "window", "Cut each signal into windows of N samples, or of a time; a plane for each",
          {{"length", &Window::length, "The length of a window", {.least = 0, .required = true}},
           {"step",
            &Window::step,
            "From one window's start to the next [the window's length]",
            {0}},
           {"pad_last", &Window::pad_last,
            "Fill a last partial window with zeros, rather than drop it"},
           {"offset", &Window::offset, "From each event to its window's start, such as -0.5s"},
           {"context", &Window::context, "The transform sees so much more on both sides", {0}}}));
}

Declaration Standardize::declaration() {
  return with_effect(
      Declaration::Effect::standardizes,
      declare<Standardize, StandardizeStep>(
          "standardize", "Give each signal or window a mean of 0 and a standard deviation of 1",
          {{"center_first", &Standardize::center_first,
            "Remove the mean before resampling or padding"}}));
}

}  // namespace planeflow
