#pragma once

#include <functional>
#include <string>
#include <vector>

namespace samerig::report {

// A document of sections of rows, which can be made to fit a size by leaving
// out whole rows, the least important first.
class FittedText {
 public:
  // Starts a section. Its `head` and `foot` are written only if a row of it is,
  // or if `rank` is given and reached: then the bare section is a row itself.
  void Section(std::string head, std::string foot, int rank = kNever);
  // A lower rank is more important; among equals, an earlier row.
  void Row(std::string text, int rank);

  // `notice` words how many rows were left out, and comes last.
  std::string Fit(size_t max_bytes,
                  const std::function<std::string(size_t)>& notice) const;

 private:
  static constexpr int kNever = -1;
  // A rank, and a position in the document.
  using Order = std::pair<int, size_t>;
  struct Line {
    std::string text;
    Order order;
  };
  struct Part {
    std::string head;
    std::string foot;
    Order order;
    std::vector<Line> rows;
  };

  // Everything whose order is before `end`.
  std::string Write(Order end,
                    const std::function<std::string(size_t)>& notice) const;

  std::vector<Part> parts_;
  std::vector<Order> orders_;
};

}  // namespace samerig::report
