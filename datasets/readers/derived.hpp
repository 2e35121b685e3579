#pragma once

// Readers that change what another reader gives, alike for every format.

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "readers/reader.hpp"

namespace planeflow::datasets {

/// The most samples in a buffer of one of these.
constexpr std::size_t derived_batch = std::size_t{1} << 18U;

inline void read_from(const Reader& reader, std::span<const SignalPart> parts) {
  reader.read(parts);
}

/// Also from a reader that is not wide.
void read_from(const Reader& reader, std::span<const WidePart> parts);

/// Tells of each signal what the inner reader tells of `origin(signal)`. Those signals are real.
class DerivedReader : public Reader {
 public:
  explicit DerivedReader(std::unique_ptr<Reader> inner) : Reader(*inner), inner_(std::move(inner)) {
    is_int16 = false;
  }

  [[nodiscard]] std::string place(std::size_t signal) const override {
    return inner_->place(origin(signal));
  }
  [[nodiscard]] std::string name(std::size_t signal) const override {
    return inner_->name(origin(signal));
  }
  [[nodiscard]] std::size_t channel(std::size_t signal) const override {
    return inner_->channel(origin(signal));
  }
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const override {
    return inner_->sample_rate(origin(signal));
  }
  [[nodiscard]] Metadata metadata(std::size_t signal) const override {
    return inner_->metadata(origin(signal));
  }
  [[nodiscard]] std::optional<DType> unscaled_integers(std::size_t signal) const override {
    return inner_->unscaled_integers(origin(signal));
  }
  [[nodiscard]] std::vector<Annotation> annotations() const override {
    return inner_->annotations();
  }
  [[nodiscard]] std::vector<std::vector<std::string>> labels() const override {
    return inner_->labels();
  }

 protected:
  [[nodiscard]] const Reader& inner() const { return *inner_; }
  [[nodiscard]] virtual std::size_t origin(std::size_t signal) const { return signal; }

 private:
  std::unique_ptr<Reader> inner_;
};

/// Calls `visit` with all samples of these signals, in order, a batch of parts at a time.
void for_each_batch(const Reader& reader, std::span<const std::size_t> signals,
                    const std::function<void(std::span<const SignalPart>)>& visit);

/// Shortens the reader's `lengths` by the NaN at each signal's end.
void trim_nan(Reader& reader);

/// The end of a message about a missing value, which names the parameters that may help.
std::string advice_on_nan(const Inputs& inputs);

/// The rows without the columns that `inputs` gives as labels.
std::unique_ptr<Reader> without_labels(std::unique_ptr<Reader> rows,
                                       const std::filesystem::path& path, const Inputs& inputs);

/// NaN gives way to a straight line between its neighbours, or at either end to the nearest value.
std::unique_ptr<Reader> with_gaps_filled(std::unique_ptr<Reader> reader);

/// The signals that `inputs.channels` picks, in the file's order. Throws if an entry picks none.
std::vector<std::size_t> picked_signals(const Reader& reader, const std::filesystem::path& path,
                                        const Inputs& inputs);

/// Converts each signal whose unit differs only in its SI prefix from one of `units`, a list such
/// as "uV,Pa". Throws if that is true of none of the `picked` signals.
std::unique_ptr<Reader> in_units(std::unique_ptr<Reader> reader, const std::filesystem::path& path,
                                 const std::string& units, const std::vector<std::size_t>& picked);

/// The `picked` signals, which ascend, as the channels of each recording, trial or variable.
std::vector<std::vector<std::size_t>> by_recording(const Reader& reader,
                                                   std::span<const std::size_t> picked);

/// The end of a message about channels in these two units.
std::string advice_on_units(const std::string& unit, const std::string& other);

/// One signal for each recording: the mean of those of its channels that are `picked`. Reading a
/// mean throws if its channels cancel.
std::unique_ptr<Reader> mean_of_channels(std::unique_ptr<Reader> reader,
                                         const std::filesystem::path& path,
                                         const std::vector<std::size_t>& picked);

/// One complex signal for each recording, from its two channels that are `picked`.
std::unique_ptr<Reader> complex_from_channels(std::unique_ptr<Reader> reader,
                                              const std::filesystem::path& path,
                                              const std::vector<std::size_t>& picked);

}  // namespace planeflow::datasets
