// The little that the store needs from a database. Statements are written once,
// in the SQL that SQLite and PostgreSQL share, with parameters $1, $2 and so
// on.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig::sql {

// A parameter or a cell. It does not own its bytes. No column holds NULL.
struct Value {
  enum class Type { kInteger, kReal, kText, kBytes };

  // NOLINTBEGIN(google-explicit-constructor): parameters are written as lists.
  template <std::integral Integer>
  Value(Integer value)
      : type(Type::kInteger), integer(static_cast<int64_t>(value)) {}
  Value(double value) : type(Type::kReal), real(value) {}
  Value(const std::string& text) : type(Type::kText), bytes(text) {}
  Value(const char* text) : type(Type::kText), bytes(text) {}
  // NOLINTEND(google-explicit-constructor)
  Value(Type type, absl::string_view bytes) : type(type), bytes(bytes) {}

  std::string text() const { return std::string(bytes); }

  Type type;
  int64_t integer = 0;
  double real = 0;
  absl::string_view bytes;
};

inline Value Bytes(absl::string_view bytes) {
  return {Value::Type::kBytes, bytes};
}

// Valid only while its callback runs.
using Row = std::span<const Value>;
// The callback must not use the connection.
using RowCallback = absl::FunctionRef<void(Row)>;

// Not thread-safe. Unavailable means that the connection is of no more use, and
// ResourceExhausted that the disk is full.
class Connection {
 public:
  virtual ~Connection() = default;

  // Runs one statement, which is prepared once and kept.
  virtual absl::Status Query(absl::string_view statement,
                             std::span<const Value> parameters,
                             RowCallback on_row) = 0;
  // Runs statements that have no parameters. Tables are declared with SQLite's
  // types: INTEGER, REAL, TEXT and BLOB.
  virtual absl::Status Script(const std::string& statements) = 0;

  // A reader sees one snapshot until its transaction ends.
  virtual absl::Status Begin(bool write) = 0;
  virtual absl::StatusOr<bool> HasTable(const std::string& name) = 0;
  virtual absl::StatusOr<std::vector<std::string>> ColumnsOf(
      const std::string& table) = 0;
  // Tries to take the database's single writer lock, which is held until the
  // connection ends.
  virtual absl::StatusOr<bool> TryLock() = 0;
};

// A commit is on disk when it returns. The file is made if it is absent.
absl::StatusOr<std::unique_ptr<Connection>> ConnectSqlite(const Path& file);

bool IsPostgresUrl(absl::string_view location);
// Names the server and the database for messages, without the password.
std::string DescribePostgres(const std::string& url);

// After TryLock, the server ends this connection if it is silent for `lease`.
// That frees the lock of a paused process.
absl::StatusOr<std::unique_ptr<Connection>> ConnectPostgres(
    const std::string& url, absl::Duration lease);

}  // namespace samerig::sql
