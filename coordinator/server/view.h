#pragma once

#include <memory>

#include "coordinator/server/certificates.h"
#include "coordinator/server/metrics.h"
#include "coordinator/server/services.h"
#include "coordinator/web/lab_view.h"

namespace samerig::server {

// The running lab, as the dashboard sees it. The arguments outlive it.
std::unique_ptr<web::LabView> MakeView(Parts& parts, const Metrics& metrics,
                                       const Certificates& certificates);

}  // namespace samerig::server
