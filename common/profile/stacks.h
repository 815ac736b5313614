// The call stacks that perf sampled.
#pragma once

#include <absl/strings/string_view.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace samerig::profile {

struct Stacks {
  // How many samples had each stack: the program's name, then the functions
  // from the outermost inwards.
  std::map<std::vector<std::string>, uint64_t> samples;
  // The name of the program or library of each innermost function.
  std::map<std::string, std::string> files;

  // The approximate memory that `samples` takes.
  size_t bytes = 0;

  // Adds what `perf script -F comm,ip,sym,dso` prints. A function's name loses
  // what a compiler adds to its copies, such as `.isra.0`, so that two builds
  // agree on it, and the interpreter's time counts as its Python function's.
  // Past the limits on stacks, a sample keeps only its innermost function.
  void AddPerfScript(absl::string_view text);

  uint64_t Total() const;
  // One line per stack, as in "app;main;solve 17", which other viewers read.
  std::string Fold() const;
};

}  // namespace samerig::profile
