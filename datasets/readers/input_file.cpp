#include "readers/input_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <numeric>

#include <planeflow/detail/file.hpp>
#include <planeflow/transform.hpp>

#include "readers/derived.hpp"
#include "readers/event_files.hpp"
#include "readers/known_formats.hpp"
#include "refuse.hpp"
#include "writers/marks.hpp"

namespace planeflow::datasets {
namespace {

FileStatus required_status(const Location& path) {
  const std::optional<FileStatus> status = path.status();
  if (!status) detail::throw_io_error("read", path, errno);
  return *status;
}

FileVersion with_companions(FileVersion version, const Reader& reader, const Location& own) {
  for (const std::filesystem::path& path : reader.companions) {
    const FileVersion other = required_status(own.with_name(path)).version;
    version.bytes += other.bytes;
    // Unlike the later of the two times, this changes whenever one of them does.
    version.modified_ns ^= other.modified_ns / 2;
  }
  return version;
}

/// A file with a well-known extension is tried first, since it may be a plain table all the same.
std::unique_ptr<Reader> open_or_name_format(const Location& path, const Inputs& inputs) {
  try {
    // The mean is taken here, where the channels' units and phases are checked.
    if (!inputs.mono) return open_reader(path, inputs);
    Inputs all_channels = inputs;
    all_channels.mono = false;
    return open_reader(path, all_channels);
  } catch (const Error& error) {
    const std::optional<std::string> format = unread_format(path);
    if (!format || error.kind() != Error::Kind::invalid_data || !inputs.raw.empty()) throw;
    refuse_data("cannot read {}: {}", path.string(), *format);
  }
}

bool has_complex(const Reader& reader) {
  for (std::size_t signal = 0; signal < reader.lengths.size(); ++signal) {
    if (reader.is_complex(signal)) return true;
  }
  return false;
}

}  // namespace

void InputFile::open(const Inputs& inputs) {
  reader.reset();
  if (fault) std::rethrow_exception(fault);
  Location here = location();
  status = required_status(here);
  here.trust(status);
  if (found && here.is_local() && is_own_output(path))
    throw UnrelatedFile(path.string() +
                        " is an output that planeflow made, which is read only if it is named");
  std::unique_ptr<Reader> own = open_or_name_format(here, inputs);
  if (own->lengths.empty()) throw UnrelatedFile(path.string() + " holds no signal");
  status.version = with_companions(status.version, *own, here);

  const bool is_real = !has_complex(*own);
  const bool trims = inputs.trim_nan && own->may_have_nan && !own->has_columns;
  if (is_real && own->has_rows && (inputs.skip_columns > 0 || !inputs.label_columns.empty()))
    own = without_labels(std::move(own), path, inputs);
  if (is_real && trims) trim_nan(*own);
  if (is_real && inputs.fill_gaps && own->may_have_nan) own = with_gaps_filled(std::move(own));
  picked = picked_signals(*own, path, inputs);
  if (inputs.channels.empty() && events_are_triggers(inputs)) {
    std::erase_if(picked, [&](std::size_t signal) { return is_trigger(*own, signal, inputs); });
    if (picked.empty()) refuse_data("{} has no channel but its triggers", path.string());
  }
  if (!inputs.unit.empty()) own = in_units(std::move(own), path, inputs.unit, picked);
  if (inputs.iq ||
      (inputs.mono && picked.size() > 1 && (own->has_channels || !inputs.channels.empty()))) {
    if (!is_real) {
      refuse_data("{} holds complex samples, which {} does not take", path.string(),
                  inputs.iq ? "`iq`" : "`mono`");
    }
    own = (inputs.iq ? complex_from_channels : mean_of_channels)(std::move(own), path, picked);
    picked.resize(own->lengths.size());
    std::iota(picked.begin(), picked.end(), 0);
  }

  reader = std::move(own);
  for (const std::size_t signal : picked) {
    if (reader->lengths[signal] > 0) continue;
    const std::string where = describe(signal);
    reader.reset();
    refuse_data("{}: the signal is empty", where);
  }
}

FileVersion InputFile::present_version() const {
  const Location here = location();
  return with_companions(required_status(here).version, *reader, here);
}

std::filesystem::path InputFile::absolute_name() const {
  return location().is_object() ? path : std::filesystem::absolute(path).lexically_normal();
}

void InputFile::check_samples() const {
  const auto check = [this](const SignalPart& part, std::size_t numbers_in_a_sample) {
    const auto bad = std::ranges::find_if_not(
        part.to, [](float sample) { return std::abs(sample) <= sample_limit; });
    if (bad == part.to.end()) return;
    refuse_data("{}: sample {} is {}", describe(part.signal),
                part.first + static_cast<std::size_t>(bad - part.to.begin()) / numbers_in_a_sample,
                std::isnan(*bad) ? "NaN or missing" : "infinite, or too large");
  };
  std::vector<std::size_t> real;
  std::vector<std::complex<float>> samples;
  for (const std::size_t signal : picked) {
    if (!reader->is_complex(signal)) {
      real.push_back(signal);
      continue;
    }
    for (std::size_t first = 0; first < reader->lengths[signal]; first += derived_batch) {
      samples.resize(std::min(derived_batch, reader->lengths[signal] - first));
      reader->read_complex(std::array{ComplexPart{signal, first, samples}});
      check({signal, first, {reinterpret_cast<float*>(samples.data()), 2 * samples.size()}}, 2);
    }
  }
  for_each_batch(*reader, real, [&](std::span<const SignalPart> parts) {
    for (const SignalPart& part : parts) check(part, 1);
  });
}

std::string InputFile::describe(std::size_t signal) const {
  const std::string place = reader->place(signal);
  return path.string() + (place.empty() ? "" : ", " + place);
}

}  // namespace planeflow::datasets
