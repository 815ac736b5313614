#pragma once

namespace samerig {

// Lets `systemctl start` return, as sd_notify(3) with READY=1 does. Outside a
// unit of Type=notify it does nothing.
void TellSystemdReady();

}  // namespace samerig
