// Words and figures that several formats show alike. They are plain text, which
// each format escapes in its own way.
#pragma once

#include <string>
#include <vector>

#include "coordinator/report/model.h"

namespace samerig::report {

// "11.85 ms", in the unit that suits the base; "" for a side with no values.
std::string MedianText(const v1::Result& result, const v1::SideValues& side);
// "+4.00%", or "".
std::string ChangeText(const v1::Result& result);
// "inconclusive, unsafe", "unchanged (screened)".
std::string VerdictText(const v1::Result& result);
// The slowdown that the result ruled out, such as "4%". Empty if it regressed
// or ruled out none.
std::string RuledOutText(const v1::Result& result);
// "gemm", or "gemm (clang)" for a variant's result.
std::string LabelText(const v1::Result& result);
// "+1.50% [+0.40%, +2.61%], regressed". `summary.mean` must be set.
std::string MeanText(const Summary& summary);
// The warning's text, with its count if it occurred more than once.
std::string WarningText(const Warning& warning);
// "signal, candidate".
std::string KindText(const v1::Failure& failure);
// "1 ms to 1.04 ms, +4.00% [+2.97%, +5.05%]".
std::string OneLine(const v1::Result& result);

bool HasSeveralTargets(const Model& model);
// The rows, less the incidental ones unless `all`.
std::vector<Row> ShownRows(const std::vector<Row>& rows, bool all);
// "kernels / blas / cuda".
std::string GroupName(const Summary& summary);
// "rack1 (NVIDIA H100, driver 550.54)", for each machine and device model that
// measured something.
std::vector<std::string> MachineDescriptions(const Model& model);

// For the text or a quoted attribute of HTML, on one line.
std::string EscapeHtml(absl::string_view text, bool keep_lines = false);

}  // namespace samerig::report
