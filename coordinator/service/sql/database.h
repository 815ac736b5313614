// A lab's database: one writer, any number of readers, retries and fencing.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <condition_variable>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/service/sql/connection.h"

namespace google::protobuf {
class MessageLite;
}

namespace samerig::sql {

using Parameters = std::initializer_list<Value>;

// The first failure sticks: later statements do nothing and give no rows, and
// the transaction ends with that failure, whatever its body returns.
class Transaction {
 public:
  explicit Transaction(Connection& connection) : connection_(connection) {}

  void Run(absl::string_view statement, Parameters parameters = {});
  void Each(absl::string_view statement, Parameters parameters,
            RowCallback on_row);
  // The first cell, if there is a row.
  std::optional<int64_t> Integer(absl::string_view statement,
                                 Parameters parameters = {});
  // Returns an id above every `id` in the table.
  int64_t NextId(absl::string_view table);
  // Merges a stored message into `message`. A damaged one is DataLoss.
  void Merge(const Value& cell, google::protobuf::MessageLite& message);

  Connection& connection() { return connection_; }
  const absl::Status& status() const { return status_; }

 private:
  Connection& connection_;
  absl::Status status_;
};

// Derives a row's id from the texts that name it: 63 bits of their digest. This
// saves a look-up, and PostgreSQL cannot index a long text.
int64_t KeyOf(std::initializer_list<absl::string_view> texts);

struct DatabaseOptions {
  // `postgresql://...`, or else the path of a SQLite file.
  std::string location;
  // How long a PostgreSQL leader may be silent before a standby takes over.
  absl::Duration lease = absl::Seconds(10);
  // How long one call keeps trying to reach a server that has gone away.
  absl::Duration patience = absl::Seconds(5);
};

// Thread-safe. Each call may wait for the disk or the server.
class Database {
 public:
  // A body may be run again after a dropped connection, so it must reset any
  // state that it builds up.
  using Body = absl::FunctionRef<absl::Status(Transaction&)>;

  // Changes nothing. FailedPrecondition: a newer version wrote the database.
  static absl::StatusOr<std::unique_ptr<Database>> Open(
      DatabaseOptions options);

  // Becomes the one writer (the leader) and brings the schema up to date.
  // Returns false if another process leads.
  absl::StatusOr<bool> TryLead();
  // Tells the server that the leader lives. Errors are those of Write.
  absl::Status KeepLead();

  // Runs `body` on one snapshot. It never waits for the writer.
  absl::Status Read(Body body);

  // Runs `body` and commits, or else changes nothing. Writers take turns in the
  // order of their arrival.
  //
  // Unavailable: it may or may not have landed.
  // Aborted: another process has led since; nothing will be written again.
  absl::Status Write(Body body);

  // Rewrites the database, so that its files hold nothing that was deleted or
  // replaced. It needs disk space for a copy. Errors are those of Write.
  absl::Status Compact();

  // Read and Write, for a body that returns a StatusOr.
  template <typename Function>
  auto Get(Function body) {
    return Returning(&Database::Read, body);
  }
  template <typename Function>
  auto Change(Function body) {
    return Returning(&Database::Write, body);
  }

  // The database's name for messages. It holds no password.
  const std::string& name() const { return name_; }

 private:
  class Turn;

  explicit Database(DatabaseOptions options);

  template <typename Function>
  auto Returning(absl::Status (Database::*run)(Body), Function& body) {
    using Result = std::invoke_result_t<Function, Transaction&>;
    Result result;
    absl::Status status = (this->*run)([&](Transaction& transaction) {
      result = body(transaction);
      return result.status();
    });
    if (!status.ok()) return Result(std::move(status));
    return result;
  }

  absl::StatusOr<std::unique_ptr<Connection>> Connect() const;
  absl::Status Retry(absl::FunctionRef<absl::Status()> attempt) const;
  absl::Status ReadOnce(Body body);
  absl::Status WithWriter(absl::FunctionRef<absl::Status(Connection&)> use);
  absl::Status TakeLead();
  absl::Status RegainLead();

  const DatabaseOptions options_;
  const std::string name_;

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  uint64_t next_turn_ = 0;
  uint64_t current_turn_ = 0;
  std::vector<std::unique_ptr<Connection>> idle_readers_;

  // Only the thread that holds a Turn may use these.
  std::unique_ptr<Connection> writer_;
  // The number of this process's term as leader, or 0 until it leads. From then
  // on `writer_` holds the lock or is null.
  int64_t epoch_ = 0;
};

}  // namespace samerig::sql
