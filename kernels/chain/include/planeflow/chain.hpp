#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <planeflow/arguments.hpp>
#include <planeflow/declaration.hpp>
#include <planeflow/error.hpp>

namespace planeflow {
namespace detail {
struct BuiltChain;
}

/// A transform or a step, with a value for each of its parameters.
class Link {
 public:
  /// Parameters that `values` leaves out get their defaults. Throws an `Error` for one that is
  /// unknown, wrong, or required and missing. A text serves for any type; see `Parameter::parse`.
  explicit Link(Declaration declaration, const Values& values = {});

  template <Declared T>
  explicit Link(const T& declared) : Link(&declared, T::declaration()) {
    if constexpr (requires { sample_rate_ = declared.sample_rate; }) {
      sample_rate_ = declared.sample_rate;
    }
  }

  [[nodiscard]] const Declaration& declaration() const { return *declaration_; }
  [[nodiscard]] const std::string& name() const { return declaration_->name; }
  [[nodiscard]] const Values& values() const { return values_; }
  /// The rate that was stated for the samples that reach it.
  [[nodiscard]] std::optional<double> sample_rate() const { return sample_rate_; }

  /// The same link with these values in place of its own.
  [[nodiscard]] Link with_values(const Values& changes) const;
  /// The same link, with the default for each parameter that the others leave without effect.
  [[nodiscard]] Link without_unused_values() const;

  /// By name and values.
  friend bool operator==(const Link& a, const Link& b) {
    return a.name() == b.name() && a.values_ == b.values_;
  }

 private:
  friend class Chain;
  Link(const void* declared, const Declaration& declaration)
      : Link(declaration, declaration.values_of(declared)) {}

  std::shared_ptr<const Declaration> declaration_;
  Values values_;
  std::optional<double> sample_rate_;
  bool takes_pcm_ = false;
};

/// A signal as it reaches a chain's `Window`.
struct WindowInput {
  std::size_t length = 0;
  std::optional<double> sample_rate{};
  WindowSettings window{};
};

/// Steps, at most one transform, and steps: `Standardize{} | Scalogram{scales} | Decibels{}`.
/// Without a transform it gives signals, as planes of one row.
///
/// A chain is a value that is cheap to copy, and any number of threads may use one. Making one
/// throws an `Error` for a wrong parameter or order. It may still lack a sample rate, or the
/// transform that its later steps need; what needs those throws then.
class Chain {
 public:
  Chain();
  explicit Chain(std::vector<Link> links, std::optional<double> sample_rate = std::nullopt,
                 bool is_complex = false);

  /// A struct whose members also stand for steps adds them in `Chain with_steps(Chain) const`.
  template <Declared T>
  Chain(const T& declared) : Chain(std::vector<Link>{Link(declared)}) {
    if constexpr (requires { declared.with_steps(*this); }) *this = declared.with_steps(*this);
  }

  [[nodiscard]] const std::vector<Link>& links() const;
  /// The transform's, or "filter" without one.
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] bool has_transform() const;
  /// Whether one of its links has this effect.
  [[nodiscard]] bool has(Declaration::Effect effect) const;

  /// Of the input signals, in Hz, if a link or `with_sample_rate` has stated it.
  [[nodiscard]] std::optional<double> sample_rate() const;
  /// Whether a link cannot work until it is stated.
  [[nodiscard]] bool needs_sample_rate() const;
  /// Throws an `Error` if the chain has another one.
  [[nodiscard]] Chain with_sample_rate(double hz) const;

  /// Whether integers in an array or a file stand for PCM, with a full scale of -1 to 1, and not
  /// for their values. It is so for presets. To `generate`, `std::int16_t` is always PCM.
  [[nodiscard]] bool takes_pcm() const;
  [[nodiscard]] Chain with_pcm(bool takes_pcm = true) const;

  /// Whether the shapes and axes are those for complex signals. `generate` goes by the signals'
  /// type, and a recipe does not record it.
  [[nodiscard]] bool is_complex() const;
  /// The chain for samples of this type. Throws an `Error` if its transform cannot take them.
  [[nodiscard]] Chain for_samples(DType dtype) const;

  /// How many planes a signal of this length gives: 1, unless a step cuts it into windows.
  [[nodiscard]] std::size_t count(std::size_t length) const;
  /// Of each of them. Throws an `Error` if the chain does not suit this length.
  [[nodiscard]] Shape shape(std::size_t length) const;
  /// Times are counted from the start of the plane's own signal or window. Frequencies in Hz are
  /// absolute if they are given the `center_frequency` that a radio was tuned to.
  [[nodiscard]] Axes axes(std::size_t length, double center_frequency = 0) const;
  /// What reaches the chain's first `Window` of such a signal. Throws an `Error` if it has none.
  [[nodiscard]] WindowInput window_input(std::size_t length) const;
  /// What a user should know about the planes of such signals, a sentence each.
  [[nodiscard]] std::vector<std::string> warnings(std::size_t length) const;
  [[nodiscard]] Meaning meaning() const;
  /// Whether a picture of a plane has row 0 at the bottom.
  [[nodiscard]] bool rows_rise() const;
  /// Whether all links can run there.
  [[nodiscard]] bool runs_on(Backend backend) const;

  /// A recipe: the chain as TOML, with every parameter's value. It has the sample rate too, unless
  /// the chain resamples and so suits any. `known` may add your own declarations.
  [[nodiscard]] std::string recipe() const;
  static Chain from_recipe(std::string_view text,
                           const std::vector<Declaration>& known = built_in_declarations());
  /// The same in a file. An earlier one is replaced in one step.
  void save(const FileName& file) const;
  static Chain load(const FileName& file,
                    const std::vector<Declaration>& known = built_in_declarations());

  /// By links, sample rate and kind of samples.
  friend bool operator==(const Chain& a, const Chain& b) {
    return a.links() == b.links() && a.sample_rate() == b.sample_rate() &&
           a.is_complex() == b.is_complex() && a.takes_pcm() == b.takes_pcm();
  }

 private:
  friend struct detail::BuiltChain;
  std::shared_ptr<const detail::BuiltChain> built_;
};

/// The links of `first`, and then those of `second`.
Chain operator|(const Chain& first, const Chain& second);

/// A failure that concerns one signal, so that a caller who knows its source can name that.
class SignalError : public Error {
 public:
  SignalError(Kind kind, std::size_t signal, const std::string& problem)
      : Error(kind, "signal " + std::to_string(signal) + ": " + problem), signal_(signal) {}

  /// Counted among the job's signals.
  [[nodiscard]] std::size_t signal() const { return signal_; }
  /// The message without the signal's number.
  [[nodiscard]] std::string problem() const {
    const std::string message = what();
    return message.substr(message.find(": ") + 2);
  }

 private:
  std::size_t signal_;
};

namespace detail {

/// A failure that shows only at a job's end, and makes all of its planes useless.
struct AllPlanesError : Error {
  using Error::Error;
};

}  // namespace detail

/// Something that makes planes less useful than they could be, and what to do about it.
struct Warning {
  std::string message;
  /// The first signal that it concerns, unless it is about all.
  std::optional<std::size_t> signal{};
};

}  // namespace planeflow
