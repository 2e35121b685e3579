#pragma once

// Files in, files out: all that the command line does. A member has the name of its flag, and a
// message names it in backquotes, as error.hpp describes.

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <planeflow/bytes.hpp>
#include <planeflow/chain.hpp>
#include <planeflow/object_store.hpp>
#include <planeflow/plan.hpp>
#include <planeflow/planeflow.hpp>
#include <planeflow/ranks.hpp>

namespace planeflow::datasets {

class Catalog;

/// An input that is no local file, such as memory or an object in a store.
struct Object {
  /// It stands for a path: its extension picks the reader, and messages give it.
  std::filesystem::path name;
  /// Reads stay within its size. Their exceptions become an `Error` that names the object.
  std::shared_ptr<const Bytes> bytes;
  /// Differs whenever the contents do, as a time of modification does. Resuming compares it.
  long version = 0;
};

/// Where the signals are, and how to read them.
struct Inputs {
  /// Files, and folders and tar archives whose files are taken in the order of their paths.
  std::vector<std::filesystem::path> paths{};
  /// Take the mean of a recording's channels.
  bool mono = false;
  /// So many columns of a table, or of an array with two axes, are labels.
  std::size_t skip_columns = 0;
  /// Drop the NaN at the end of each signal.
  bool trim_nan = false;
  /// A table of the positions at which the chain's `Window` starts, with their labels. It is never
  /// taken for an input. "annotations" stands for each input's own, and an EDF or BDF file for its.
  /// With "{stem}" in it, each input has a file of its own; a bare name lies beside the input.
  std::filesystem::path events{};

  /// The arrays to read from a file that holds several: names, patterns such as "X*_DE_time", or a
  /// struct's fields such as "bearing.gs".
  std::vector<std::string> variables{};
  /// The channels to read, each a name, a pattern, a number from 0 or a range such as "0..15".
  /// Empty: all.
  std::vector<std::string> channels{};
  /// The axis of an array or a table along which time runs, as NumPy counts: 0 for signals in
  /// columns, and 1 or -1 for signals in rows. Without it, a file that is not clear is refused.
  std::optional<int> time_axis{};
  /// The type of the samples in files without a header, such as "int16".
  std::string raw{};
  /// So many channels are interleaved in such a file.
  std::size_t raw_channels = 1;
  /// Further columns of labels, each a name, a number from 0, or a number from -1 for the last.
  std::vector<std::string> label_columns{};
  /// Put a straight line through missing values.
  bool fill_gaps = false;

  /// Patterns such as "*.wav" or "train/*" for the files to take from a folder, and to leave out.
  std::vector<std::string> include{}, exclude{};
  /// Read every file through first, and go on without those that are bad.
  bool skip_bad = false;

  /// So many lines at the top of a table are not part of it.
  std::optional<std::size_t> skip_rows{};
  /// A table's column of times, by name or number from 0, or "none".
  std::string time_column{};
  /// The unit of that column's numbers, such as "s" or "ms", where the table does not state it.
  std::string time_unit{};
  /// Convert samples to this unit, such as "uV", from the one that their file states.
  /// Several quantities take a list: "uV,Pa".
  std::string unit{};
  /// Give each event one window, at its onset, however long the event lasts.
  bool onsets_only = false;
  /// Only the events with such a label, each a pattern or "COLUMN=PATTERN". Empty: all.
  std::vector<std::string> select{};
  /// A recording's two channels are the real and the imaginary part of one signal.
  bool iq = false;
  /// An example keeps the channels of its recording together.
  bool stack_channels = false;
  /// What `paths` may name beside local files: an object, or a folder of them, as
  /// "s3://bucket/2026" is of "s3://bucket/2026/a.wav". An object hides a local file of its name.
  std::vector<Object> objects{};
  /// A table with a row for each input: its name or the end of its path, and its labels. It is
  /// never taken for an input.
  std::filesystem::path labels{};
  /// Pass over the files that it does not name. They are otherwise an error.
  bool labelled_only = false;

  /// Put all files on one timeline, each at the date that its name has in this format, such as
  /// "%Y%m%d_%H%M%S". There is then one signal, and one long plane, for each channel.
  std::string time_from_name{};
  /// The same with the start that each file states.
  bool join = false;
  /// Of those dates, such as "Europe/Berlin" or "+02:00". Empty: UTC. A zone that a file or its
  /// name states comes first. Outputs are in UTC.
  std::string time_zone{};
};

/// What a file states about a signal, beside its name and rate. Nothing here is guessed.
struct Metadata {
  /// Of the samples as they are read, such as "uV".
  std::string unit{};
  /// The file's unbroken run that the signal lies in, from 0. A gap, a retune or a change of rate
  /// ends a run.
  std::size_t recording = 0;
  /// The time of the first sample in seconds, on the clock by which the file's events count.
  double start_seconds = 0;
  /// The date and time of the first sample. It is in UTC if the file states a zone, and else as
  /// the file has it.
  std::optional<std::chrono::sys_time<std::chrono::microseconds>> start_time{};
  /// Where the rate comes from, such as "the header" or "the column time (ms)". Without a rate, it
  /// may hold the reason and the parameter that helps.
  std::string rate_source{};
  /// The names of the array's axes, in the file's order.
  std::vector<std::string> axes{};
  /// A sample is `scale` times the stored number, plus `offset`.
  double scale = 1;
  double offset = 0;
  /// In Hz, for a radio's samples.
  std::optional<double> center_frequency{};
  /// Whether the file states the zone of `start_time`, or its format does.
  bool has_zone = false;

  friend bool operator==(const Metadata&, const Metadata&) = default;
};

/// A file that gives no signals.
struct LeftOut {
  std::filesystem::path file;
  std::string cause;
};

/// What is known about a signal without reading its samples.
struct SignalInfo {
  std::filesystem::path file;
  /// Its row or channel in the file, from 0.
  std::size_t row = 0;
  /// Such as "birds/owl_1": the file's path below the folder that was named, without the
  /// extension, and the row if the file has several.
  std::string name;
  std::size_t length = 0;
  /// In Hz, if the file states it.
  std::optional<double> sample_rate{};
  /// What the file calls its channel, column or variable, if anything.
  std::string channel{};
  bool is_complex = false;
  Metadata metadata{};
};

/// The windows that `Inputs::events` asks for.
struct Epochs {
  /// For `PlanOptions::events`. Under `stack_channels` they are in their recordings' first signals.
  std::vector<Event> windows;
  /// For each of them, an entry for each of `label_names`.
  std::vector<std::vector<std::string>> labels;
  /// Empty texts, if the table has no header.
  std::vector<std::string> label_names;
  /// About events that are left out. Empty if there are none.
  std::string warning;
};

/// The signals in some paths. It holds no samples and no open file. Copies are cheap, and any
/// number of threads may use one.
class Signals {
 public:
  /// Reads every file's header, on `config.host_threads`. Throws an `Error` about the first file
  /// that is bad, or if there is no signal.
  explicit Signals(const Inputs& inputs, const Config& config = {});

  [[nodiscard]] std::size_t size() const;
  /// Throws an `Error` unless `signal < size()`.
  [[nodiscard]] SignalInfo operator[](std::size_t signal) const;
  /// Two of its members, in a small part of the time.
  [[nodiscard]] std::size_t length(std::size_t signal) const;
  [[nodiscard]] std::optional<double> sample_rate(std::size_t signal) const;
  /// Whether it is PCM, with a full scale of 1; and the type of its integers if they have no scale.
  /// Such signals do not belong in one job, unless its chain `takes_pcm()` or standardizes.
  [[nodiscard]] bool is_pcm(std::size_t signal) const;
  [[nodiscard]] std::optional<DType> unscaled_integers(std::size_t signal) const;
  /// Reads each signal's labels: those of its own columns, and then those of `Inputs::labels`. A
  /// signal that has none gets an empty list.
  [[nodiscard]] std::vector<std::vector<std::string>> labels() const;
  /// As the index of a run calls them.
  [[nodiscard]] std::vector<std::string> label_names() const;
  /// For `PlanOptions::channels`: how many signals in a row are each recording's channels.
  [[nodiscard]] std::vector<std::size_t> channels() const;
  /// Reads `Inputs::events` for a chain with a `Window`.
  [[nodiscard]] Epochs epochs(const Chain& chain) const;
  /// The files in the folders that are hidden, or hold no signals.
  [[nodiscard]] std::vector<std::filesystem::path> passed_over() const;
  /// The files that `skip_bad` has left out.
  [[nodiscard]] const std::vector<LeftOut>& skipped() const;
  /// What the user should know about the files, a sentence each.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// An item for each signal, decoded when it is read: of float32, or of complex64 if any signal is
  /// complex. It may outlive this object. This call and every read throw an `Error` if a file has
  /// changed since it was opened.
  [[nodiscard]] std::shared_ptr<Source> source() const;

  /// The rate under which `chain` takes each of the chosen signals, for a `Plan`. The
  /// chain's own rate stands for one that is absent, or that was measured within 5% of it. Throws
  /// an `Error` if a rate is missing or contradicts the chain's, or if the planes could not share
  /// an array because of the signals' rates or units.
  [[nodiscard]] std::vector<std::optional<double>> sample_rates(
      const Chain& chain, std::span<const std::size_t> chosen) const;
  /// The chosen signals as `chain` takes them, in any order and as often as they are named. Items
  /// are float64 where float32 would lose digits, and int16 where all are 16-bit PCM. Plain
  /// integers are scaled if `chain.takes_pcm()`. Throws an `Error` for PCM beside unscaled
  /// integers, for complex signals beside real ones, and as `source()` does for a changed file.
  /// Both throw for a timeline with gaps, which only timeline.hpp and `run` take.
  [[nodiscard]] std::shared_ptr<Source> source(const Chain& chain,
                                               std::vector<std::size_t> chosen) const;

 private:
  friend class TimelinePlan;
  std::shared_ptr<const Catalog> catalog_;
};

/// What would be read.
struct Inspection {
  /// Lines for people: each file's signals with their names, lengths and rates, what is passed
  /// over, and each bad file with its cause.
  std::string text;
  /// Whether there are signals, and no bad file stands in their way.
  bool is_readable = false;
};

/// Unlike `Signals`, it goes on after a bad file, and shows one that lacks a flag with the
/// likeliest. Of a Zarr output, named alone, it says what is missing; that is readable once whole.
Inspection inspect(const Inputs& inputs, const Config& config = {});

/// One of the parts of a job that write one Zarr store, and need not know of each other.
struct Shard {
  /// From 0.
  std::size_t index = 0;
  std::size_t count = 1;
};

/// What a run writes. Nothing gets its name before it is whole and synced.
struct Outputs {
  enum class Format { npy, png };

  /// "NAME.npy" for one array, "NAME.h5" or "NAME.zarr" for one with its labels, axes and recipe,
  /// or "NAME/" for a folder with a file for each plane.
  std::filesystem::path path{};
  /// float32, float16, uint8, or complex64 for complex planes. Images are uint8 whatever this is,
  /// and complex signals are complex64 in place of float32.
  DType dtype = dtype_of<float>;
  /// Go on with an unfinished run, if there is one. The output of this same job is left as it is.
  bool resume = false;
  /// Replace outputs that exist. Without `resume`, drop an unfinished run too. A Zarr store is
  /// replaced only if it is this job's.
  bool force = false;

  /// The extras are written unless they are empty: a CSV table of each plane's source, a PNG
  /// contact sheet, `Report::json` and `Report::trace_json`.
  std::filesystem::path index{}, preview{}, report{}, trace{};
  /// Two more: the chain's recipe, with the files' sample rate if they share one, and the positions
  /// of the planes' rows and columns as JSON.
  std::filesystem::path save_recipe{}, axes{};

  /// Of the files in a folder.
  Format format = Format::npy;
  /// A label's name, or its number from 1. Each of its values gets a subfolder.
  std::string group_by{};

  /// Make only this part of a Zarr store. It implies `resume`. A shard that finds all chunks there
  /// writes the metadata and the extras.
  std::optional<Shard> shard{};
  /// Takes a Zarr store in place of the file system, and `path` then only names it. The extras stay
  /// files.
  const ObjectStore* objects = nullptr;
};

struct RunOptions {
  Config config{};
  /// Called on the calling thread with the finished share of the work, from 0 to 1: first before
  /// anything is written, and then about ten times a second. If it returns false, the run records
  /// its finished planes and throws `Error::Kind::cancelled`.
  std::function<bool(double)> progress{};
  /// Other files that the caller has read, such as the config. Like the inputs, none is replaced.
  std::vector<std::filesystem::path> protected_files{};
  /// The processes that share the work. Each makes the same call, and all of them return or all
  /// throw. Null: this process alone.
  Ranks* ranks = nullptr;
  /// Gets each of `Summary::warnings` as soon as it is known, and so also in a run that fails. It
  /// is called on the calling thread of the first rank.
  std::function<void(const std::string&)> warn{};
  /// Puts a front end's own spelling of parameters into the messages that outputs store, which are
  /// the causes of skipped files.
  std::function<std::string(const std::string&)> spell{};
};

/// What a run did.
struct Summary {
  std::filesystem::path path;
  DType dtype = dtype_of<float>;
  /// Empty if the planes' shapes differ.
  std::optional<Shape> shape{};
  std::size_t planes = 0;
  std::size_t bytes = 0;
  /// How many of the planes an earlier run had made.
  std::size_t resumed = 0;
  std::size_t ranks = 1;
  double seconds = 0;
  /// Of this rank's job.
  Report report{};
  std::vector<std::filesystem::path> passed_over{};
  /// What the user should know, a sentence for each kind.
  std::vector<std::string> warnings{};
  /// The files that `Inputs::skip_bad` has left out.
  std::vector<LeftOut> skipped{};
  /// The share of the samples that lie in no `Window`, from 0 to 1. With events it is 0.
  double share_left_out = 0;
  /// How many events lie beyond the end of their recording, and give no plane.
  std::size_t events_beyond_end = 0;
  /// Under `Inputs::stack_channels`, `planes` counts examples, and the first has so many channels.
  std::size_t stacked_channels = 0;
  /// Whether the chain has no transform, so that `planes` counts signals of one row.
  bool are_signals = false;
  /// Under `Outputs::shard`: how many of `planes` are not this shard's, and how many chunks the
  /// store lacked at its end. With none missing, the store is whole.
  std::size_t planes_of_other_shards = 0;
  std::size_t missing_chunks = 0;
  /// For a timeline: its dates and gaps, for people. `resumed` and `planes_of_other_shards` then
  /// count the columns that all planes share.
  std::string timeline{};

  /// How many planes, or columns of a timeline, this run has made.
  [[nodiscard]] std::size_t made() const;
  /// One line for people, without the warnings and the skipped files' causes.
  [[nodiscard]] std::string text() const;
};

/// Makes the planes of all signals in `inputs`. A chain that needs a sample rate and has none gets
/// the files'. After a failure or a kill, `Outputs::resume` makes only what is missing.
///
/// A request that is wrong whatever the files hold is an `Error::Kind::invalid_argument`.
Summary run(const Chain& chain, const Inputs& inputs, const Outputs& outputs,
            const RunOptions& options = {});

/// For a program that hands out shards: does all that `run` does to a Zarr store before its first
/// plane. So `resume` and `force` apply once, and a wrong request fails once. `Summary::resumed`
/// counts the planes that are there.
Summary begin_store(const Chain& chain, const Inputs& inputs, const Outputs& outputs,
                    const RunOptions& options = {});

/// Of so many shards, the numbers of those whose chunks a store lacks, in ascending order.
std::vector<std::size_t> missing_shards(const Outputs& outputs, std::size_t shards);

struct TuneOptions {
  /// The config to start from.
  Config config{};
  std::chrono::duration<double> time_limit = std::chrono::seconds(8);
  /// Gets a line of text about the sample, each trial and the choice.
  std::function<void(const std::string&)> log{};
};

/// The fastest config for `run`, measured from memory into memory on a sample of the signals.
/// Unless `outputs.path` is empty, the config is saved there with the log as comments. Of the other
/// members of `outputs`, `dtype` and `force` apply.
Config tune(const Chain& chain, const Inputs& inputs, const Outputs& outputs = {},
            const TuneOptions& options = {});

}  // namespace planeflow::datasets
