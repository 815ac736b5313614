#pragma once

#include <memory>

#include "coordinator/client/connection/lab_client.h"
#include "coordinator/web/source.h"

namespace samerig::cli {

// Returns a source for the dashboard that reads `lab`, which must outlive it.
// Calls are not retried, because the pages report an outage and poll again.
std::unique_ptr<web::Source> MakeRemoteSource(LabClient& lab);

}  // namespace samerig::cli
