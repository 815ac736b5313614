#include "common/base/log.h"

#include <absl/strings/str_replace.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>

#include "common/base/text.h"

namespace samerig {
namespace {

constexpr char kTextPattern[] = "%Y-%m-%dT%H:%M:%S.%eZ %l %v";
constexpr char kJsonPattern[] =
    R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","pid":%P,"message":"%v"})";

LogFormat log_format = LogFormat::kText;

spdlog::logger& Logger() {
  // Never destroyed: other threads may log while the process exits.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger(
        "", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern(kTextPattern, spdlog::pattern_time_type::utc);
    return made;
  }();
  return *logger;
}

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug +
                                                static_cast<int>(level));
}

}  // namespace

void ConfigureLog(LogLevel least, LogFormat format) {
  log_format = format;
  Logger().set_level(ToSpdlog(least));
  Logger().set_pattern(format == LogFormat::kJson ? kJsonPattern : kTextPattern,
                       spdlog::pattern_time_type::utc);
}

void ConfigureLog(const std::string& least, const std::string& format) {
  const int level = spdlog::level::from_str(least) - spdlog::level::debug;
  ConfigureLog(static_cast<LogLevel>(level),
               format == "json" ? LogFormat::kJson : LogFormat::kText);
}

void Log(LogLevel level, const std::string& message) {
  std::string line = Printable(message);
  if (log_format == LogFormat::kJson) {
    line = absl::StrReplaceAll(line, {{"\\", "\\\\"}, {"\"", "\\\""}});
  }
  Logger().log(ToSpdlog(level), spdlog::string_view_t(line));
}

}  // namespace samerig
