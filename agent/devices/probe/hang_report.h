#pragma once

#include "agent/devices/protocol/probe.pb.h"
#include "common/base/file.h"

namespace samerig::devices {

// The kernel keeps only a card's first report of a hang. This moves it into
// `folder`, which holds the last few, so that the next hang shows too. If
// `folder` is empty or the move fails, it only notes that the kernel holds a
// report.
void TakeHangReport(const Path& card, const Path& folder,
                    wire::Reading& reading);

}  // namespace samerig::devices
