// Splits a line of a file of programs into words, for mpiexec and for MPIL_Spawn.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpid::os {

// Quotes keep blanks in a word, and a word that starts with "#" ends the line. Nothing is expanded.
// Returns nothing if a quote is not closed.
std::optional<std::vector<std::string>> SplitWords(std::string_view line);

}  // namespace mpid::os
