#pragma once

#include <functional>
#include <string>
#include <vector>

namespace samerig::report {

// A document of sections of rows, which can be made to fit a size by leaving
// out whole rows, the least important first.
class FittedText {
 public:
  // Starts a section. `head` and `foot` are written only if one of its rows is
  // kept. If `rank` is given, the section also competes for space as a row of
  // that rank, so it can appear with no rows.
  void Section(std::string head, std::string foot, int rank = kNever);
  // A lower rank is more important; among equals, an earlier row.
  void Row(std::string text, int rank);

  // Returns the document, cut to `max_bytes`. If rows were left out, it ends
  // with `notice(number of rows left out)`.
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

  // Writes only the rows and sections whose order is before `end`.
  std::string Write(Order end,
                    const std::function<std::string(size_t)>& notice) const;

  std::vector<Part> parts_;
  std::vector<Order> orders_;
};

}  // namespace samerig::report
