// samerig logs
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <map>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "coordinator/client/connection/lab_client.h"
#include "samerig/v1/batch.grpc.pb.h"

namespace samerig::cli {
namespace {

// An unfinished line is printed anyway once it is longer than this.
constexpr size_t kLongestLine = 64 << 10;

struct LogFlags {
  uint64_t batch = 0;
  std::string benchmark;
  bool follow = false;
  bool raw = false;
};

// Prints whole lines under their job's heading, so that jobs which run at once
// do not cut into each other's lines or characters.
class LogPrinter {
 public:
  LogPrinter(bool json, bool raw) : json_(json), raw_(raw) {}

  void Add(const v1::ReadLogsResponse& chunk) {
    const v1::LogPosition& position = chunk.position();
    Log& log = logs_[{position.job(), position.attempt()}];
    log.name = chunk.name();
    log.target = chunk.target();
    log.attempt = position.attempt();
    log.text += chunk.data();
    if (json_) return;
    Flush(log, raw_ || log.text.size() > kLongestLine
                   ? log.text.size()
                   : log.text.rfind('\n') + 1);
  }

  void Finish(uint64_t batch) {
    Json list = Json::List();
    for (auto& [key, log] : logs_) {
      if (!json_) Flush(log, log.text.size());
      list.Add(Json::Object({{"job", log.name},
                             {"target", log.target},
                             {"attempt", log.attempt},
                             {"text", log.text}}));
    }
    if (json_) {
      PrintJson(Json::Object(
          {{"batch", BatchName(batch)}, {"logs", std::move(list)}}));
    } else if (logs_.empty()) {
      Note(absl::StrCat(BatchName(batch),
                        " has no logs: its jobs have not "
                        "started, or the logs are past their retention."));
    }
  }

 private:
  struct Log {
    std::string name;
    std::string target;
    uint32_t attempt = 0;
    // What is not printed yet.
    std::string text;
  };

  void Flush(Log& log, size_t size) {
    if (size == 0) return;
    std::string lines = log.text.substr(0, size);
    log.text.erase(0, size);
    if (raw_) return Print(lines);
    if (std::exchange(last_, &log) != &log) {
      const std::string heading = absl::StrCat(
          "==> ", Printable(log.name), " on ", Printable(log.target),
          log.attempt > 1 ? absl::StrCat(", attempt ", log.attempt) : "",
          " <==");
      Print(report::Paint(heading, Tone::kStrong, UseColor()) + "\n");
    }
    if (!lines.ends_with('\n')) lines += '\n';
    Print(Printable(absl::StrReplaceAll(lines, {{"\r\n", "\n"}}), true));
  }

  const bool json_;
  const bool raw_;
  std::map<std::pair<uint64_t, uint32_t>, Log> logs_;
  const Log* last_ = nullptr;
};

absl::StatusOr<int> Logs(Context& context, const LogFlags& flags) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  v1::ReadLogsRequest request;
  request.set_batch(flags.batch);
  request.set_benchmark(ValidUtf8(flags.benchmark));
  request.set_follow(flags.follow);
  std::map<uint64_t, v1::LogPosition> read;
  const auto resume = [&] {
    request.clear_after();
    for (const auto& [job, position] : read) *request.add_after() = position;
  };
  LogPrinter printer(context.json(), flags.raw);
  RETURN_IF_ERROR(
      lab->Stream(&v1::BatchService::Stub::ReadLogs, request,
                  [&](const v1::ReadLogsResponse& chunk) {
                    read[chunk.position().job()] = chunk.position();
                    printer.Add(chunk);
                    return absl::OkStatus();
                  },
                  {.patience = flags.follow ? kLongPatience : kShortPatience,
                   .begin = resume}));
  printer.Finish(flags.batch);
  return 0;
}

}  // namespace

Action DefineLogs(flags::Command& command) {
  auto flags = std::make_shared<LogFlags>();
  DefineBatchName(command, &flags->batch).Required();
  command.Positional("BENCHMARK", "A job's name or a result's label.",
                     &flags->benchmark);
  command.Switch("-f,--follow", "Keep printing until the batch ends.",
                 &flags->follow);
  command.Switch("--raw",
                 "Print the bytes as they are, with no headings and without "
                 "escaping control characters.",
                 &flags->raw);
  command.Example("samerig logs -f b17 gemm/1024");
  return [flags](Context& context) { return Logs(context, *flags); };
}

}  // namespace samerig::cli
