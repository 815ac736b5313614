#pragma once

#include <memory>

#include "coordinator/service/server/certificates.h"
#include "coordinator/service/server/metrics.h"
#include "coordinator/service/server/services.h"
#include "coordinator/web/lab_view.h"

namespace samerig::server {

// The running lab, as the dashboard sees it. The arguments outlive it.
std::unique_ptr<web::LabView> MakeView(Components& components,
                                       const Metrics& metrics,
                                       const Certificates& certificates);

}  // namespace samerig::server
