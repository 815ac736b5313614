#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <string>

#include "agent/devices/options.h"
#include "agent/measure/runner.h"
#include "common/flags/flags.h"

namespace samerig::agentd {

// The agent's command line and config file. DefineFlags describes each field.
struct Options {
  std::string data;
  std::string token_file;
  std::string server;
  std::string name;
  std::map<std::string, std::string> labels;
  uint64_t cache_bytes = uint64_t{100} << 30;
  uint64_t min_free_bytes = uint64_t{1} << 30;

  std::string pool;
  std::string allocation;
  absl::Duration idle_exit;
  absl::Duration lifetime;
  int64_t exit_with_fd = -1;
  bool describe = false;

  std::string log_level = "info";
  std::string log_format = "text";

  devices::Options devices;
  measure::Options measure;
};

void DefineFlags(flags::Command& program, Options& options);

// Checks what the flags could not, and fills in what follows from them.
absl::Status CompleteOptions(const flags::Command& program, Options& options);

}  // namespace samerig::agentd
