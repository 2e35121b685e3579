#pragma once

// Names and labels are bytes, and need not be text.

#include <cstddef>
#include <string>
#include <string_view>

namespace planeflow::detail {

/// The size of the UTF-8 character that `bytes` start with, or 0 if they start with none.
std::size_t character_size(std::string_view bytes);

/// Valid UTF-8, with \xNN for a NUL, for each byte that is not UTF-8, and for a backslash that
/// would look like the start of such an escape.
std::string escaped(std::string_view bytes);
/// The bytes that `escaped` was given.
std::string unescaped(std::string_view text);

}  // namespace planeflow::detail
