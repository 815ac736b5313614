#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <vector>

#include "common/base/status.h"
#include "coordinator/service/sql/connection.h"

namespace samerig::sql {
namespace {

using Handle = std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)>;
using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

constexpr int kBusyTimeoutMs = 30'000;

int Bind(sqlite3_stmt* statement, int index, const Value& value) {
  // A null pointer would bind NULL.
  const char* bytes = value.bytes.empty() ? "" : value.bytes.data();
  switch (value.type) {
    case Value::Type::kInteger:
      return sqlite3_bind_int64(statement, index, value.integer);
    case Value::Type::kReal:
      return sqlite3_bind_double(statement, index, value.real);
    case Value::Type::kText:
      return sqlite3_bind_text64(statement, index, bytes, value.bytes.size(),
                                 SQLITE_STATIC, SQLITE_UTF8);
    case Value::Type::kBytes:
      return sqlite3_bind_blob64(statement, index, bytes, value.bytes.size(),
                                 SQLITE_STATIC);
  }
  return SQLITE_MISUSE;
}

Value Cell(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement, column);
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, column);
  const auto* bytes =
      static_cast<const char*>(sqlite3_column_blob(statement, column));
  const size_t size = sqlite3_column_bytes(statement, column);
  return {type == SQLITE_TEXT ? Value::Type::kText : Value::Type::kBytes,
          {bytes, size}};
}

class Sqlite : public Connection {
 public:
  Sqlite(Path file, Handle handle)
      : file_(std::move(file)), handle_(std::move(handle)) {}

  absl::Status Query(absl::string_view text, std::span<const Value> parameters,
                     RowCallback on_row) override {
    ASSIGN_OR_RETURN(sqlite3_stmt * statement, Prepare(text));
    const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
    for (size_t i = 0; i < parameters.size(); ++i) {
      RETURN_IF_ERROR(Check(Bind(statement, i + 1, parameters[i])));
    }
    int code = 0;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
      row_.clear();
      for (int i = 0; i < sqlite3_column_count(statement); ++i) {
        row_.push_back(Cell(statement, i));
      }
      on_row(row_);
    }
    return Check(code);
  }

  absl::Status Script(const std::string& statements) override {
    return Check(sqlite3_exec(handle_.get(), statements.c_str(), nullptr,
                              nullptr, nullptr));
  }

  absl::Status Begin(bool write) override {
    return Query(write ? "BEGIN IMMEDIATE" : "BEGIN", {}, [](Row) {});
  }

  absl::StatusOr<bool> HasTable(const std::string& name) override {
    bool found = false;
    RETURN_IF_ERROR(Query("SELECT 1 FROM sqlite_master WHERE name = $1",
                          {{name}}, [&](Row) { found = true; }));
    return found;
  }

  absl::StatusOr<std::vector<std::string>> ColumnsOf(
      const std::string& table) override {
    std::vector<std::string> names;
    RETURN_IF_ERROR(Query("SELECT name FROM pragma_table_info($1)", {{table}},
                          [&](Row row) { names.push_back(row[0].text()); }));
    return names;
  }

  absl::StatusOr<bool> TryLock() override {
    auto lock = LockFile(file_.string() + ".lock");
    if (absl::IsAlreadyExists(lock.status())) return false;
    ASSIGN_OR_RETURN(lock_, std::move(lock));
    RETURN_IF_ERROR(
        Script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
               "PRAGMA journal_size_limit = 67108864;"
               "PRAGMA cache_size = -16384"));
    return true;
  }

  absl::Status Check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_DONE) return absl::OkStatus();
    const std::string message =
        absl::StrCat(file_.string(), ": ", sqlite3_errmsg(handle_.get()));
    switch (code) {
      case SQLITE_FULL:
        return absl::ResourceExhaustedError(
            message + "; free some space there, as with `samerig gc`");
      case SQLITE_BUSY:
      case SQLITE_IOERR:
        return absl::UnavailableError(message);
      case SQLITE_CORRUPT:
      case SQLITE_NOTADB:
        return absl::DataLossError(message + "; restore a backup");
      case SQLITE_CANTOPEN:
      case SQLITE_READONLY:
        return absl::FailedPreconditionError(
            message + "; check that its folder exists and is writable");
      default:
        return absl::InternalError(message);
    }
  }

 private:
  absl::StatusOr<sqlite3_stmt*> Prepare(absl::string_view text) {
    if (const auto found = statements_.find(text); found != statements_.end()) {
      return found->second.get();
    }
    // SQLite would number `$2` by where it first appears, but reads `?2` as the
    // second parameter.
    const std::string numbered = absl::StrReplaceAll(text, {{"$", "?"}});
    sqlite3_stmt* statement = nullptr;
    RETURN_IF_ERROR(Check(sqlite3_prepare_v3(handle_.get(), numbered.c_str(),
                                             -1, SQLITE_PREPARE_PERSISTENT,
                                             &statement, nullptr)));
    statements_.emplace(text, Statement(statement, sqlite3_finalize));
    return statement;
  }

  const Path file_;
  Fd lock_;
  Handle handle_;
  absl::flat_hash_map<std::string, Statement> statements_;
  std::vector<Value> row_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> ConnectSqlite(const Path& file) {
  // Create the file with mode 0600, since it holds the lab's keys; SQLite gives
  // its other files the same mode. mknod opens no descriptor: closing one for
  // an existing file would drop this process's locks on it.
  mknod(file.c_str(), S_IFREG | 0600, 0);
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(
      file.c_str(), &handle,
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
      nullptr);
  auto connection =
      std::make_unique<Sqlite>(file, Handle(handle, sqlite3_close_v2));
  RETURN_IF_ERROR(connection->Check(code));
  sqlite3_busy_timeout(handle, kBusyTimeoutMs);
  return connection;
}

}  // namespace samerig::sql
