// The steps that only pick samples, and so keep their type.

#include <fmt/format.h>

#include <algorithm>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/steps.hpp>

#include "chain/built_chain.hpp"

namespace planeflow {
namespace {

/// `length` samples from `start` on, with zeros beyond the end of `in`.
Signal part_of(const Signal& in, std::size_t start, std::size_t length) {
  return {in.dtype, length, [in, start](std::size_t first, std::span<std::byte> bytes) {
            const std::size_t left = in.length - std::min(start + first, in.length);
            const std::size_t there = std::min(bytes.size(), left * in.dtype.bytes);
            if (there > 0) in.read_bytes(start + first, bytes.first(there));
            std::ranges::fill(bytes.subspan(there), std::byte{});
          }};
}

class FixLengthStep final : public SignalStep {
 public:
  FixLengthStep(const FixLength& parameters, const Incoming& incoming)
      : parameters_(parameters), length_(incoming.samples(parameters.length, "length")) {}

  [[nodiscard]] Signal apply(const Signal& in, std::size_t /*index*/) const override {
    if (parameters_.refuse_longer && in.length > length_) {
      throw Error(
          Error::Kind::invalid_data,
          fmt::format("it is longer than {0}, with {1} samples against {2}; `FixLength={0}` "
                      "cuts it, and `Window={0}` with `Window.pad_last` gives a plane for "
                      "each part",
                      Parameter().format(parameters_.length), in.length, length_));
    }
    return part_of(in, 0, length_);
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

class WindowStep final : public SignalStep {
 public:
  WindowStep(const Window& parameters, const Incoming& incoming)
      : length_(incoming.samples(parameters.length, "window")),
        step_(incoming.samples(parameters.step.value_or(parameters.length), "step")),
        pads_(parameters.pad_last) {}

  [[nodiscard]] Signal apply(const Signal& in, std::size_t index) const override {
    return part_of(in, start(index), length_);
  }

  [[nodiscard]] std::size_t count(std::size_t length) const override {
    if (length < length_) return pads_ ? 1 : 0;
    if (!pads_) return 1 + (length - length_) / step_;
    return std::min(1 + detail::divide_up(length - length_, step_),
                    detail::divide_up(length, step_));
  }

  [[nodiscard]] std::size_t start(std::size_t index) const override { return index * step_; }

  [[nodiscard]] std::vector<std::string> warnings(std::size_t length) const override {
    if (count(length) > 0) return {};
    return {
        fmt::format("its {} samples are fewer than a window's {}, so it gives no plane; "
                    "`Window.pad_last` fills the window with zeros",
                    length, length_)};
  }

 private:
  std::size_t length_;
  std::size_t step_;
  bool pads_;
};

struct StandardizeStep final : detail::StandardizeInStage {
  explicit StandardizeStep(const Standardize& parameters) {
    center_first = parameters.center_first;
  }
};

}  // namespace

Declaration FixLength::declaration() {
  return declare<FixLength, FixLengthStep>(
      "length", "Cut or zero-pad each signal to N samples, or to X seconds",
      {{"length",
        &FixLength::length,
        "The length of every signal",
        {.least = 0, .most = 0x1p32, .required = true}},
       {"warn_if_cut", &FixLength::warn_if_cut, "Name each signal that --length cuts"},
       {"refuse_longer", &FixLength::refuse_longer, "Stop at such a signal"}});
}

Declaration Window::declaration() {
  return declare<Window, WindowStep>(
      "window", "Cut each signal into windows of N samples, or of X seconds; a plane for each",
      {{"length", &Window::length, "The length of a window", {.least = 0, .required = true}},
       {"step", &Window::step, "From one window's start to the next [the window's length]", {0}},
       {"pad_last", &Window::pad_last,
        "Fill a last partial window with zeros, rather than drop it"}});
}

Declaration Standardize::declaration() {
  return declare<Standardize, StandardizeStep>(
      "standardize", "Give each signal or window a mean of 0 and a standard deviation of 1",
      {{"center_first", &Standardize::center_first,
        "Remove the mean before resampling or padding"}});
}

}  // namespace planeflow
