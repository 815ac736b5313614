// The fakes show what the folder $FAKE_GPUS holds. It has a folder for each
// vendor, in that a numbered one for each GPU, and in that a file for each
// value. They are read at every call, so a test can change them live. An absent
// file is an unsupported value. Any folder may also hold:
//
//   hang    calls about it do not return while this exists
//   crash   calls about it kill the process
//   error   calls about it fail with this code
#pragma once

#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <set>
#include <string>
#include <vector>

namespace samerig::fake {

// A folder of the scenario. Its address serves as a vendor's handle.
class Node {
 public:
  static Node* Vendor(const std::string& name) {
    const char* scenario = std::getenv("FAKE_GPUS");
    return At(std::string(scenario == nullptr ? "" : scenario) + "/" + name);
  }

  bool Has(const std::string& name) const {
    return access((path_ + "/" + name).c_str(), F_OK) == 0;
  }
  std::string Text(const std::string& name) const {
    std::string line;
    std::getline(std::ifstream(path_ + "/" + name), line);
    return line;
  }
  uint64_t Number(const std::string& name) const {
    return std::strtoull(Text(name).c_str(), nullptr, 0);
  }
  std::vector<uint64_t> Numbers(const std::string& name) const {
    std::vector<uint64_t> numbers;
    std::ifstream file(path_ + "/" + name);
    for (uint64_t number = 0; file >> number;) numbers.push_back(number);
    return numbers;
  }
  void Write(const std::string& name, const std::string& text) const {
    std::ofstream(path_ + "/" + name) << text;
  }

  void Append(const std::string& name, const std::string& text) const {
    std::ofstream(path_ + "/" + name, std::ios::app) << text;
  }

  // The folders `prefix`0, `prefix`1 and so on.
  std::vector<Node*> Children(const std::string& prefix = "") const {
    std::vector<Node*> children;
    while (Has(prefix + std::to_string(children.size()))) {
      children.push_back(
          At(path_ + "/" + prefix + std::to_string(children.size())));
    }
    return children;
  }
  Node* Parent() const { return At(path_.substr(0, path_.rfind('/'))); }

  // Hangs or crashes if this folder's files say so. Otherwise returns the code
  // in the file `error`, or 0.
  uint64_t InjectFaults() const {
    while (Has("hang")) usleep(20'000);
    if (Has("crash")) raise(SIGKILL);
    return Number("error");
  }

  // Reads the file `pci`, as in "0000:3b:00.0".
  template <typename Field>
  bool Address(Field& domain, Field& bus, Field& device) const {
    const std::string text = Text("pci");
    if (text.empty()) return false;
    domain = std::stoul(text, nullptr, 16);
    bus = std::stoul(text.substr(5), nullptr, 16);
    device = std::stoul(text.substr(8), nullptr, 16);
    return true;
  }

  bool operator<(const Node& other) const { return path_ < other.path_; }

 private:
  explicit Node(std::string path) : path_(std::move(path)) {}
  static Node* At(const std::string& path) {
    static auto* const nodes = new std::set<Node>;
    return const_cast<Node*>(&*nodes->insert(Node(path)).first);
  }

  std::string path_;
};

}  // namespace samerig::fake
