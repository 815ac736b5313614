// The daemons' log, on stderr. Only log.cc includes spdlog, which is slow to
// compile.
#pragma once

#include <absl/strings/str_format.h>

#include <string>

namespace samerig {

enum class LogLevel { kDebug, kInfo, kWarning, kError };
enum class LogFormat { kText, kJson };

// Call it before starting threads. The default is kInfo and kText.
void ConfigureLog(LogLevel least, LogFormat format);
// The same, from the values of --log-level and --log-format.
void ConfigureLog(const std::string& least, const std::string& format);

// Thread-safe. A message is always one line, whatever it quotes.
void Log(LogLevel level, const std::string& message);

template <typename... Args>
void LogInfo(const absl::FormatSpec<Args...>& format, const Args&... args) {
  Log(LogLevel::kInfo, absl::StrFormat(format, args...));
}
template <typename... Args>
void LogWarning(const absl::FormatSpec<Args...>& format, const Args&... args) {
  Log(LogLevel::kWarning, absl::StrFormat(format, args...));
}
template <typename... Args>
void LogError(const absl::FormatSpec<Args...>& format, const Args&... args) {
  Log(LogLevel::kError, absl::StrFormat(format, args...));
}

}  // namespace samerig
