// The launcher's stand-in for common/base, which is too large for it. A failed
// system call throws, and the request loop turns that into an answer.
#pragma once

#include <sys/types.h>

#include <cerrno>
#include <string>
#include <utility>
#include <vector>

namespace samerig::launcher {

struct Error {
  int number;
  std::string what;
};

// Returns `result`, or throws errno with "cannot VERB OBJECT" if it is
// negative.
int Check(long result, const char* verb, const std::string& object = "");

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  // Adds O_CLOEXEC.
  Descriptor(const std::string& path, int flags, mode_t mode = 0);
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  // A name for the open file that needs no escaping.
  std::string path() const;

 private:
  int fd_;
};

void WriteTo(const std::string& path, const std::string& text);

struct Entry {
  std::string name;
  // DT_DIR, DT_REG, DT_LNK and so on; never DT_UNKNOWN.
  int type;
};
// Empty if the folder cannot be read.
std::vector<Entry> ListFolder(const std::string& path);

// Compares the paths as text, so both must be normalised. A folder is within
// itself.
bool IsWithin(const std::string& path, const std::string& folder);

// The start of a small file; empty if it cannot be read.
std::string ReadStart(const std::string& path, size_t bytes = 256);

// Whom jobs run as. The default is the launcher's own user.
struct Identity {
  uid_t uid = -1;
  gid_t gid = -1;
};

// While it lives, files are reached with the rights of the job.
class ActingAs {
 public:
  explicit ActingAs(const Identity& identity);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

 private:
  Identity before_;
};

}  // namespace samerig::launcher
