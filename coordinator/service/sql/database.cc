#include "coordinator/service/sql/database.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <google/protobuf/message_lite.h>

#include "common/base/clock.h"
#include "common/base/digest.h"
#include "common/base/status.h"
#include "coordinator/service/sql/schema.h"

namespace samerig::sql {
namespace {

constexpr size_t kMaxIdleReaders = 8;

absl::Status InTransaction(Connection& connection, bool write,
                           Database::Body body) {
  RETURN_IF_ERROR(connection.Begin(write));
  Transaction transaction(connection);
  absl::Status status = body(transaction);
  if (!transaction.status().ok()) status = transaction.status();
  if (status.ok()) status = connection.Script("COMMIT");
  // Some failures have ended the transaction already.
  if (!status.ok()) connection.Script("ROLLBACK").IgnoreError();
  return status;
}

}  // namespace

void Transaction::Run(absl::string_view statement, Parameters parameters) {
  Each(statement, parameters, [](Row) {});
}

void Transaction::Each(absl::string_view statement, Parameters parameters,
                       RowCallback on_row) {
  if (!status_.ok()) return;
  status_.Update(connection_.Query(
      statement, {parameters.begin(), parameters.size()}, on_row));
}

std::optional<int64_t> Transaction::Integer(absl::string_view statement,
                                            Parameters parameters) {
  std::optional<int64_t> first;
  Each(statement, parameters, [&](Row row) {
    if (!first) first = row[0].integer;
  });
  return first;
}

int64_t Transaction::NextId(absl::string_view table) {
  return Integer(absl::StrCat("SELECT COALESCE(MAX(id), 0) + 1 FROM ", table))
      .value_or(1);
}

void Transaction::Merge(const Value& cell,
                        google::protobuf::MessageLite& message) {
  if (!message.MergeFromString(cell.text())) {
    status_.Update(absl::DataLossError(absl::StrCat(
        "a stored ", message.GetTypeName(), " is damaged; restore a backup")));
  }
}

int64_t KeyOf(std::initializer_list<absl::string_view> texts) {
  std::string joined;
  for (const absl::string_view text : texts) {
    absl::StrAppend(&joined, text.size(), ":", text);
  }
  uint64_t key = 0;
  SAMERIG_CHECK(absl::SimpleHexAtoi(Digest(joined).substr(0, 16), &key));
  return static_cast<int64_t>(key >> 1);
}

// A first-come, first-served lock for writers. With a plain mutex, a long
// import could starve the coordinator's commits.
class Database::Turn {
 public:
  explicit Turn(Database& database) : database_(database) {
    std::unique_lock lock(database_.mutex_);
    const uint64_t mine = database_.next_turn_++;
    database_.turn_ended_.wait(lock,
                               [&] { return database_.current_turn_ == mine; });
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const std::lock_guard lock(database_.mutex_);
    ++database_.current_turn_;
    database_.turn_ended_.notify_all();
  }

 private:
  Database& database_;
};

Database::Database(DatabaseOptions options)
    : options_(std::move(options)),
      name_(IsPostgresUrl(options_.location)
                ? DescribePostgres(options_.location)
                : options_.location) {}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(
    DatabaseOptions options) {
  if (!IsPostgresUrl(options.location) &&
      options.location.find("://") != std::string::npos) {
    return absl::InvalidArgumentError(
        "a store is a postgresql:// URL or the path of a SQLite file, and no "
        "other kind of URL");
  }
  std::unique_ptr<Database> database(new Database(std::move(options)));
  RETURN_IF_ERROR(database->Read([&](Transaction& transaction) {
    return ReadSchemaVersion(transaction, database->name()).status();
  }));
  return database;
}

absl::StatusOr<bool> Database::TryLead() {
  const Turn turn(*this);
  if (epoch_ != 0) return true;
  RETURN_IF_ERROR(Retry([&] {
    absl::Status status = TakeLead();
    if (!status.ok()) writer_.reset();
    return status;
  }));
  return epoch_ != 0;
}

absl::Status Database::KeepLead() {
  if (!IsPostgresUrl(options_.location)) return absl::OkStatus();
  return WithWriter([](Connection& writer) { return writer.Script("SELECT"); });
}

absl::Status Database::Read(Body body) {
  return Retry([&] { return ReadOnce(body); });
}

absl::Status Database::Write(Body body) {
  return WithWriter([&](Connection& writer) {
    return InTransaction(writer, /*write=*/true, body);
  });
}

absl::Status Database::Compact() {
  return WithWriter([&](Connection& writer) {
    return writer.Script(IsPostgresUrl(options_.location)
                             ? "VACUUM (FULL, ANALYZE)"
                             : "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
  });
}

absl::StatusOr<std::unique_ptr<Connection>> Database::Connect() const {
  return IsPostgresUrl(options_.location)
             ? ConnectPostgres(options_.location, options_.lease)
             : ConnectSqlite(options_.location);
}

absl::Status Database::Retry(absl::FunctionRef<absl::Status()> attempt) const {
  absl::Status status = attempt();
  const absl::Duration deadline = ReadClock().steady + options_.patience;
  absl::Duration pause;
  while (absl::IsUnavailable(status) && ReadClock().steady < deadline) {
    absl::SleepFor(pause);
    pause = std::min(2 * pause + absl::Milliseconds(20), absl::Seconds(0.5));
    status = attempt();
  }
  return status;
}

absl::Status Database::ReadOnce(Body body) {
  std::unique_ptr<Connection> reader;
  if (const std::lock_guard lock(mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (reader == nullptr) {
    ASSIGN_OR_RETURN(reader, Connect());
  }
  absl::Status status = InTransaction(*reader, /*write=*/false, body);
  const std::lock_guard lock(mutex_);
  if (absl::IsUnavailable(status)) {
    idle_readers_.clear();
  } else if (idle_readers_.size() < kMaxIdleReaders) {
    idle_readers_.push_back(std::move(reader));
  }
  return status;
}

// Only the connection that holds the lock ever writes, so a leader that lost
// the lock while it was paused has also lost its means of writing.
absl::Status Database::WithWriter(
    absl::FunctionRef<absl::Status(Connection&)> use) {
  const Turn turn(*this);
  if (epoch_ == 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("this coordinator does not lead ", name_));
  }
  return Retry([&] {
    if (writer_ == nullptr) RETURN_IF_ERROR(RegainLead());
    absl::Status status = use(*writer_);
    if (absl::IsUnavailable(status)) writer_.reset();
    return status;
  });
}

absl::Status Database::TakeLead() {
  if (writer_ == nullptr) {
    ASSIGN_OR_RETURN(writer_, Connect());
  }
  ASSIGN_OR_RETURN(const bool locked, writer_->TryLock());
  if (!locked) return absl::OkStatus();
  int64_t epoch = 0;
  RETURN_IF_ERROR(
      InTransaction(*writer_, /*write=*/true, [&](Transaction& transaction) {
        ASSIGN_OR_RETURN(const int64_t version,
                         ReadSchemaVersion(transaction, name_));
        RETURN_IF_ERROR(Migrate(transaction, version));
        epoch = transaction
                    .Integer("UPDATE lab SET epoch = epoch + 1 RETURNING epoch")
                    .value_or(0);
        return absl::OkStatus();
      }));
  epoch_ = epoch;
  return absl::OkStatus();
}

// Reconnects and takes the lock again. The epoch shows whether another
// coordinator has led in between, even one that has since gone. If so, what
// this process holds in memory is stale.
absl::Status Database::RegainLead() {
  ASSIGN_OR_RETURN(std::unique_ptr<Connection> connection, Connect());
  ASSIGN_OR_RETURN(const bool locked, connection->TryLock());
  Transaction transaction(*connection);
  const std::optional<int64_t> epoch =
      transaction.Integer("SELECT epoch FROM lab");
  RETURN_IF_ERROR(transaction.status());
  if (epoch != epoch_) {
    return absl::AbortedError(
        absl::StrCat("another coordinator has taken over ", name_));
  }
  if (!locked) {
    return absl::UnavailableError(
        absl::StrCat("an earlier connection still holds the lock on ", name_));
  }
  writer_ = std::move(connection);
  return absl::OkStatus();
}

}  // namespace samerig::sql
