// Inline SVG for the HTML report, which runs no script. Colours come from the
// page's style sheet, and shape repeats whatever colour says.
#pragma once

#include <string>
#include <vector>

#include "coordinator/report/model.h"

namespace samerig::report {

// The half-width of an axis of changes that suits these rows.
double IntervalAxisLimit(const std::vector<Row>& rows);
std::string IntervalAxis(double reach);
// The change, its interval and the margin, on an axis from -reach to +reach.
std::string IntervalPlot(const v1::Result& result, double reach);

// The counted launches in time order, beside each side's distribution.
std::string LaunchPlot(const Row& row);

}  // namespace samerig::report
