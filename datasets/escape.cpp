#include <planeflow/detail/escape.hpp>

#include <fmt/format.h>

#include <charconv>
#include <locale>

#include <planeflow/printable.hpp>

namespace planeflow::detail {
namespace {

bool starts_with_escape(std::string_view text) {
  return text.size() >= 4 && text.starts_with("\\x") &&
         text.substr(2, 2).find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// `is_unwanted` gets the bytes from a character on.
template <class IsUnwanted>
std::string with_escapes(std::string_view bytes, const IsUnwanted& is_unwanted) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t size = character_size(bytes);
    const bool stays = size > 0 && !is_unwanted(bytes);
    if (stays) {
      text += bytes.substr(0, size);
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    }
    bytes.remove_prefix(stays ? size : 1);
  }
  return text;
}

}  // namespace

std::size_t character_size(std::string_view bytes) {
  if (!bytes.empty() && static_cast<unsigned char>(bytes[0]) < 0x80) return 1;
  static const auto& utf8 =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* first = reinterpret_cast<const char8_t*>(bytes.data());
  const char8_t* next = first;
  std::mbstate_t state{};
  char32_t character = 0;
  char32_t* written = nullptr;
  utf8.in(state, first, first + bytes.size(), next, &character, &character + 1, written);
  const bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
  return written == &character || is_surrogate ? 0 : static_cast<std::size_t>(next - first);
}

std::string escaped(std::string_view bytes) {
  return with_escapes(
      bytes, [](std::string_view rest) { return rest[0] == '\0' || starts_with_escape(rest); });
}

std::string unescaped(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    auto byte = static_cast<unsigned char>(text[0]);
    const bool is_escape = starts_with_escape(text);
    if (is_escape) std::from_chars(&text[2], &text[2] + 2, byte, 16);
    bytes += static_cast<char>(byte);
    text.remove_prefix(is_escape ? 4 : 1);
  }
  return bytes;
}

}  // namespace planeflow::detail

std::string planeflow::printable(std::string_view bytes, std::string_view allowed) {
  return detail::with_escapes(bytes, [&](std::string_view rest) {
    const auto byte = static_cast<unsigned char>(rest[0]);
    // U+0080 to U+009F are control characters too.
    if (byte == 0xc2) return static_cast<unsigned char>(rest[1]) < 0xa0;
    return (byte < ' ' || byte == 127) && allowed.find(rest[0]) == std::string_view::npos;
  });
}
