#include "readers/known_formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "readers/sniff.hpp"

namespace planeflow::datasets {
namespace {

struct UnreadFormat {
  /// Each with a space after it.
  std::string_view extensions;
  std::string_view what;
  std::string_view way_round;
};

constexpr std::string_view with_ffmpeg = "convert it with ffmpeg -i FILE NAME.flac";
constexpr std::string_view with_mne =
    "convert it to EDF with MNE-Python's mne.io.read_raw(FILE).export(\"NAME.edf\")";

constexpr auto unread_formats = std::to_array<UnreadFormat>({
    {".hea ", "a WFDB record",
     "save wfdb.rdrecord(RECORD).p_signal with numpy.save, and read that with `time_axis=0`"},
    {".ts ", "an sktime .ts file",
     "save the array of sktime's load_from_tsfile(FILE, return_data_type=\"numpy3D\") with "
     "numpy.save"},
    {".arff ", "an ARFF table", "save its rows as CSV, after scipy.io.arff.loadarff"},
    {".m4a .m4b .aac ", "M4A or AAC audio", with_ffmpeg},
    {".wma .amr .ac3 .wv .ape ", "audio in a codec that libsndfile lacks", with_ffmpeg},
    {".mp4 .mov .mkv .mka .webm .avi ", "a video container", with_ffmpeg},
    {".parquet .pq ", "a Parquet table",
     "convert it with pandas.read_parquet(FILE).to_csv(\"NAME.csv\", index=False), or read a "
     "column of audio "
     "in Python with pf.read(FILE, audio_column=NAME)"},
    {".feather .arrow ", "an Arrow table",
     "convert it with pandas.read_feather(FILE).to_csv(\"NAME.csv\", index=False)"},
    {".xlsx .xls .ods ", "a spreadsheet", "save the sheet as CSV"},
    {".pkl .pickle .pt .pth ", "a Python pickle", "load it in Python, and use numpy.save"},
    {".tdms ", "a LabVIEW TDMS file",
     "convert it with npTDMS's TdmsFile(FILE).as_hdf(\"NAME.h5\")"},
    {".mseed .miniseed .sac .segy .sgy ", "a seismic recording",
     "save each trace of obspy.read(FILE) with numpy.save"},
    {".fif .vhdr .set .gdf .cnt ", "an EEG or MEG recording", with_mne},
    {".zip .gz .tgz .bz2 .xz .zst .7z ", "compressed, or an archive", "unpack it first"},
});

}  // namespace

std::optional<std::string> unread_format(const std::filesystem::path& path) {
  std::string extension = extension_of(path);
  if (extension == ".tar")
    return "it is a tar archive, which is read if it is named, or with `include='*.tar'`";
  std::error_code absent;
  if (extension == ".dat" && exists(std::filesystem::path(path).replace_extension(".hea"), absent))
    extension = ".hea";
  const auto* found = std::ranges::find_if(unread_formats, [&](const UnreadFormat& format) {
    return !extension.empty() && format.extensions.find(extension + ' ') != std::string_view::npos;
  });
  if (found == unread_formats.end()) return std::nullopt;
  return fmt::format("it is {}, which planeflow does not read; {}", found->what, found->way_round);
}

}  // namespace planeflow::datasets
