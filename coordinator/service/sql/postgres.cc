#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <endian.h>
#include <libpq-fe.h>

#include <bit>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/service/sql/connection.h"

namespace samerig::sql {
namespace {

using Handle = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

// Type ids from the pg_type catalog, which never change.
constexpr Oid kBytea = 17;
constexpr Oid kInt8 = 20;
constexpr Oid kText = 25;
constexpr Oid kFloat8 = 701;
constexpr int kBinary = 1;
// "samerig" in ASCII.
constexpr int64_t kLeaderLock = 0x73616d65726967;

std::string OneLine(absl::string_view message) {
  return absl::StrJoin(
      absl::StrSplit(message, absl::ByAnyChar(" \t\n"), absl::SkipEmpty()),
      " ");
}

// Parameters in the binary format.
struct Encoded {
  explicit Encoded(std::span<const Value> values) {
    owned.reserve(values.size());
    for (const Value& value : values) {
      switch (value.type) {
        case Value::Type::kInteger:
          AddWord(kInt8, value.integer);
          break;
        case Value::Type::kReal:
          AddWord(kFloat8, std::bit_cast<uint64_t>(value.real));
          break;
        case Value::Type::kText:
          // The server refuses what is not UTF-8, and a zero byte.
          Add(kText, owned.emplace_back(absl::StrReplaceAll(
                         ValidUtf8(value.bytes), {{{"\0", 1}, "\uFFFD"}})));
          break;
        case Value::Type::kBytes:
          Add(kBytea, value.bytes);
          break;
      }
    }
  }

  void AddWord(Oid type, uint64_t word) {
    word = htobe64(word);
    Add(type,
        owned.emplace_back(reinterpret_cast<const char*>(&word), sizeof word));
  }

  void Add(Oid type, absl::string_view bytes) {
    types.push_back(type);
    // libpq would read a null pointer as SQL NULL.
    data.push_back(bytes.empty() ? "" : bytes.data());
    sizes.push_back(bytes.size());
    formats.push_back(kBinary);
  }

  std::vector<std::string> owned;
  std::vector<Oid> types;
  std::vector<const char*> data;
  std::vector<int> sizes;
  std::vector<int> formats;
};

Value Cell(const PGresult* result, int column) {
  const absl::string_view bytes(PQgetvalue(result, 0, column),
                                PQgetlength(result, 0, column));
  const Oid type = PQftype(result, column);
  if (type == kText) return {Value::Type::kText, bytes};
  if (type == kBytea) return Bytes(bytes);
  uint64_t word = 0;
  for (const unsigned char byte : bytes) word = word << 8 | byte;
  if (type == kFloat8) return std::bit_cast<double>(word);
  return word;
}

class Postgres : public Connection {
 public:
  Postgres(std::string name, Handle handle, absl::Duration lease)
      : name_(std::move(name)), handle_(std::move(handle)), lease_(lease) {}

  absl::Status Query(absl::string_view text, std::span<const Value> parameters,
                     RowCallback on_row) override {
    const Encoded encoded(parameters);
    ASSIGN_OR_RETURN(const std::string statement, Prepare(text, encoded));
    if (PQsendQueryPrepared(handle_.get(), statement.c_str(), parameters.size(),
                            encoded.data.data(), encoded.sizes.data(),
                            encoded.formats.data(), kBinary) == 0) {
      return Check(nullptr);
    }
    // The result may be a whole table, so do not buffer it.
    PQsetSingleRowMode(handle_.get());
    absl::Status status;
    std::vector<Value> row;
    while (const Result result{PQgetResult(handle_.get()), PQclear}) {
      status.Update(Check(result.get()));
      if (PQresultStatus(result.get()) != PGRES_SINGLE_TUPLE) continue;
      row.clear();
      for (int i = 0; i < PQnfields(result.get()); ++i) {
        row.push_back(Cell(result.get(), i));
      }
      on_row(row);
    }
    return status;
  }

  absl::Status Script(const std::string& statements) override {
    const std::string translated =
        absl::StrReplaceAll(statements, {{" INTEGER", " BIGINT"},
                                         {" REAL", " DOUBLE PRECISION"},
                                         {" BLOB", " BYTEA"},
                                         {" WITHOUT ROWID", ""}});
    return Check(
        Result(PQexec(handle_.get(), translated.c_str()), PQclear).get());
  }

  absl::Status Begin(bool write) override {
    return Script(write ? "BEGIN"
                        : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  }

  absl::StatusOr<bool> HasTable(const std::string& name) override {
    return Ask("SELECT to_regclass($1) IS NOT NULL", name);
  }

  absl::StatusOr<std::vector<std::string>> ColumnsOf(
      const std::string& table) override {
    std::vector<std::string> names;
    RETURN_IF_ERROR(
        Query("SELECT attname::text FROM pg_attribute WHERE attrelid = "
              "to_regclass($1) AND attnum > 0 AND NOT attisdropped",
              {{table}}, [&](Row row) { names.push_back(row[0].text()); }));
    return names;
  }

  absl::StatusOr<bool> TryLock() override {
    RETURN_IF_ERROR(Script(
        absl::StrFormat("SET idle_session_timeout = %1$d;"
                        "SET idle_in_transaction_session_timeout = %1$d;"
                        "SELECT set_config('synchronous_commit', 'on', false)"
                        " WHERE current_setting('synchronous_commit') = 'off'",
                        absl::ToInt64Milliseconds(lease_))));
    return Ask("SELECT pg_try_advisory_lock($1)", kLeaderLock);
  }

 private:
  absl::StatusOr<bool> Ask(absl::string_view question, const Value& parameter) {
    bool answer = false;
    RETURN_IF_ERROR(Query(question, {&parameter, 1},
                          [&](Row row) { answer = row[0].integer != 0; }));
    return answer;
  }

  absl::StatusOr<std::string> Prepare(absl::string_view text,
                                      const Encoded& parameters) {
    if (const auto found = statements_.find(text); found != statements_.end()) {
      return found->second;
    }
    std::string name = absl::StrCat("s", statements_.size());
    const Result result(
        PQprepare(handle_.get(), name.c_str(), std::string(text).c_str(),
                  parameters.types.size(), parameters.types.data()),
        PQclear);
    RETURN_IF_ERROR(Check(result.get()));
    statements_.emplace(text, name);
    return name;
  }

  absl::Status Check(const PGresult* result) const {
    if (PQresultStatus(result) != PGRES_FATAL_ERROR) return absl::OkStatus();
    const char* cause = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const std::string message = absl::StrCat(
        name_, ": ",
        OneLine(cause != nullptr ? cause : PQerrorMessage(handle_.get())));
    const absl::string_view state =
        absl::NullSafeStringView(PQresultErrorField(result, PG_DIAG_SQLSTATE));
    if (state == "53100") return absl::ResourceExhaustedError(message);
    if (state == "42501") {
      return absl::FailedPreconditionError(
          message + "; make this user the owner of the database");
    }
    // These SQLSTATE classes may clear on a retry: connection, transaction
    // state, rollback, insufficient resources, and operator intervention.
    for (const char* passing : {"08", "25", "40", "53", "57"}) {
      if (state.empty() || absl::StartsWith(state, passing)) {
        return absl::UnavailableError(message);
      }
    }
    return absl::InternalError(message);
  }

  const std::string name_;
  const Handle handle_;
  const absl::Duration lease_;
  absl::flat_hash_map<std::string, std::string> statements_;
};

std::optional<std::map<std::string, std::string>> ParseUrl(
    const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (options == nullptr) return std::nullopt;
  std::map<std::string, std::string> settings;
  for (const auto* each = options.get(); each->keyword != nullptr; ++each) {
    if (each->val != nullptr) settings[each->keyword] = each->val;
  }
  return settings;
}

// Runs the statements in `first`, and returns the pid of the server process
// that answers, or "" if none does.
std::string BackendOf(PGconn* connection, const std::string& first = "") {
  const Result result(
      PQexec(connection, (first + "SELECT pg_backend_pid()").c_str()), PQclear);
  return PQntuples(result.get()) == 1 ? PQgetvalue(result.get(), 0, 0) : "";
}

// Whether a pooler moves this connection between server sessions. Any proxy
// reports a made-up pid to its clients, but one that keeps a session for each
// client is harmless. So on a pid mismatch, a second connection tries to get
// this connection's session.
bool SharesSessions(PGconn* connection,
                    const std::function<Handle()>& connect) {
  const std::string own = BackendOf(connection);
  if (own.empty() || own == absl::StrCat(PQbackendPID(connection)))
    return false;
  const Handle rival = connect();
  // A pooler may hand out its sessions in turn.
  for (int round = 0; round < 3; ++round) {
    if (BackendOf(rival.get(), "BEGIN;") == own) return true;
    const std::string now = BackendOf(connection);
    if (!now.empty() && now != own) return true;
    PQclear(PQexec(rival.get(), "COMMIT"));
  }
  return false;
}

}  // namespace

bool IsPostgresUrl(absl::string_view location) {
  return absl::StartsWith(location, "postgresql://") ||
         absl::StartsWith(location, "postgres://");
}

std::string DescribePostgres(const std::string& url) {
  auto settings = ParseUrl(url).value_or(std::map<std::string, std::string>());
  return absl::StrCat(
      "PostgreSQL database ", Quote(settings["dbname"]), " on ",
      settings["host"].empty() ? "this host" : settings["host"]);
}

absl::StatusOr<std::unique_ptr<Connection>> ConnectPostgres(
    const std::string& url, absl::Duration lease) {
  // libpq's own message would quote the password.
  if (!ParseUrl(url)) {
    return absl::InvalidArgumentError(
        "the PostgreSQL URL cannot be read; write it as "
        "postgresql://USER@HOST:PORT/DATABASE, with special characters "
        "percent-encoded");
  }
  // The URL's own settings win over those before it.
  const std::pair<const char*, const char*> settings[] = {
      {"application_name", "samerig"}, {"connect_timeout", "5"},
      {"keepalives_idle", "5"},        {"keepalives_interval", "2"},
      {"tcp_user_timeout", "15000"},   {"dbname", url.c_str()},
      {"client_encoding", "UTF8"},     {nullptr, nullptr}};
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : settings) {
    keys.push_back(key);
    values.push_back(value);
  }
  const auto connect = [&] {
    return Handle(
        PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1),
        PQfinish);
  };
  Handle handle = connect();
  std::string name = DescribePostgres(url);
  if (PQstatus(handle.get()) != CONNECTION_OK) {
    return absl::UnavailableError(absl::StrCat(
        "cannot reach ", name, ": ", OneLine(PQerrorMessage(handle.get()))));
  }
  if (SharesSessions(handle.get(), connect)) {
    return absl::FailedPreconditionError(absl::StrCat(
        name,
        " is behind a pooler that shares sessions between its clients, so "
        "two coordinators could both hold the lock and lead; connect to the "
        "server itself, or set PgBouncer's pool_mode to session"));
  }
  PQsetNoticeProcessor(handle.get(), [](void*, const char*) {}, nullptr);
  return std::make_unique<Postgres>(std::move(name), std::move(handle), lease);
}

}  // namespace samerig::sql
