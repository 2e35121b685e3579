#include "readers/bytes/tar_members.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <planeflow/detail/sizes.hpp>

#include "readers/sniff.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t tar_block = 512;
constexpr std::size_t longest_tar_extension = detail::MiB;
constexpr std::size_t longest_member_name = 4096;
constexpr std::size_t most_tar_members = 10'000'000;

std::string_view until_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

std::optional<std::size_t> whole_number(std::string_view digits, int base) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

/// Octal between blanks, or GNU's big-endian form for sizes from 8 GiB on.
std::optional<std::size_t> tar_number(std::string_view field) {
  if (field.size() == 12 && field.starts_with(std::string_view("\x80\0\0\0", 4)))
    return number_at(field, 4, 8, true);
  field = until_nul(field);
  field.remove_prefix(std::min(field.size(), field.find_first_not_of(' ')));
  return field.empty() ? 0 : whole_number(field.substr(0, field.find(' ')), 8);
}

/// Some old programs have summed signed bytes.
bool has_tar_checksum(std::string header) {
  const std::optional<std::size_t> stated = tar_number(std::string_view(header).substr(148, 8));
  header.replace(148, 8, 8, ' ');
  std::size_t sum = 0;
  std::size_t high_bytes = 0;
  for (const unsigned char byte : header) {
    sum += byte;
    high_bytes += byte / 128U;
  }
  return stated == sum || stated == sum - 256 * high_bytes;
}

std::filesystem::path member_path(const std::string& name) {
  std::filesystem::path path;
  for (const std::filesystem::path& part : std::filesystem::path(name).relative_path()) {
    if (!part.empty() && part != ".") path /= part == ".." ? "%2E%2E" : part;
  }
  return path;
}

class TarWalk {
 public:
  explicit TarWalk(const OpenFile& archive) : archive_(&archive), size_(archive.size()) {
    bool has_ended = false;
    while (at_ < size_) {
      const std::string header = bytes_at(archive, at_, tar_block);
      has_ended = header.find_first_not_of('\0') == std::string::npos;
      if (has_ended) {
        skip_zeros();
      } else {
        take(header);
      }
    }
    if (!has_ended) refuse("it is cut short");
  }

  TarMembers members;

 private:
  /// What extended headers have said of the next member.
  struct Overrides {
    std::optional<std::string> name, link;
    std::optional<std::size_t> size;
    bool is_sparse = false;
  };

  [[noreturn]] void refuse(const std::string& cause) const {
    refuse_data("cannot read {} as a tar archive: {}", archive_->name().string(), cause);
  }
  [[noreturn]] void refuse_header() const {
    refuse(at_ == 0 ? "it is compressed, or of another format"
                    : fmt::format("it is damaged or cut short near byte {}", at_));
  }

  /// Another archive may follow the end of one, as `cat` leaves it.
  void skip_zeros() {
    const std::string bytes = bytes_at(*archive_, at_, 128 * tar_block);
    const std::size_t other = bytes.find_first_not_of('\0');
    at_ += other == std::string::npos ? bytes.size() : other / tar_block * tar_block;
  }

  void take(const std::string& header) {
    if (header.size() < tar_block || !has_tar_checksum(header)) refuse_header();
    const char type = header[156];
    const bool is_extension = std::string_view("xXgLK").find(type) != std::string_view::npos;
    std::optional<std::size_t> size = tar_number(std::string_view(header).substr(124, 12));
    if (next_.size && !is_extension) size = next_.size;
    if (type >= '1' && type <= '6') size = 0;
    if (!size || (is_extension && *size > longest_tar_extension)) refuse_header();
    at_ += tar_block;
    if (*size > size_ - at_) refuse("it is cut short");
    if (!is_extension) {
      add(header, type, *size, std::exchange(next_, {}));
    } else if (type == 'L' || type == 'K') {
      (type == 'L' ? next_.name : next_.link) = until_nul(bytes_at(*archive_, at_, *size));
    } else if (type != 'g') {
      take_pax_records(bytes_at(*archive_, at_, *size));
    }
    at_ += detail::round_up(*size, tar_block);
  }

  /// Each is "LENGTH KEY=VALUE\n", and its length counts all of that.
  void take_pax_records(std::string_view text) {
    while (!until_nul(text.substr(0, 1)).empty()) {
      const std::size_t blank = text.find(' ');
      const std::size_t length = whole_number(text.substr(0, blank), 10).value_or(0);
      const std::size_t equals = text.find('=');
      if (length > text.size() || blank >= equals || equals >= length || text[length - 1] != '\n')
        refuse_header();
      const std::string_view key = text.substr(blank + 1, equals - blank - 1);
      const std::string_view value = text.substr(equals + 1, length - equals - 2);
      if (key == "path") next_.name = until_nul(value);
      if (key == "linkpath") next_.link = until_nul(value);
      if (key == "size") next_.size = whole_number(value, 10);
      if (key == "size" && !next_.size) refuse_header();
      if (key.starts_with("GNU.sparse.")) next_.is_sparse = true;
      text.remove_prefix(length);
    }
  }

  void add(std::string_view header, char type, std::size_t size, const Overrides& stated) {
    std::string name(until_nul(header.substr(0, 100)));
    const std::string_view prefix = until_nul(header.substr(345, 155));
    if (until_nul(header.substr(257, 6)) == "ustar" && !prefix.empty())
      name = fmt::format("{}/{}", prefix, name);
    name = stated.name.value_or(name);
    if (stated.is_sparse || type == 'S' || type == 'M')
      refuse(fmt::format("{:?} is sparse, or starts in another volume; unpack it first", name));
    if (type == '5' || type == 'D' || type == 'V' || name.ends_with('/')) return;
    if (name.size() > longest_member_name) refuse_header();
    const std::filesystem::path path = member_path(name);
    if (path.empty()) refuse_header();
    TarMember member{at_, size, type == '0' || type == '\0' || type == '7'};
    if (type == '1') {
      const std::string link =
          stated.link.value_or(std::string(until_nul(header.substr(157, 100))));
      const auto original = members.find(member_path(link));
      if (original == members.end()) refuse(fmt::format("{:?} is a link to no member", name));
      member = original->second;
    }
    members[path] = member;
    if (members.size() > most_tar_members)
      refuse(fmt::format("it passes the limit of {} members", most_tar_members));
  }

  const OpenFile* archive_;
  std::size_t size_;
  std::size_t at_ = 0;
  Overrides next_;
};

}  // namespace

TarMembers list_tar(const OpenFile& archive) { return std::move(TarWalk(archive).members); }

}  // namespace planeflow::datasets
