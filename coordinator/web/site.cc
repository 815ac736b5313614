#include "coordinator/web/site.h"

#include <absl/strings/str_cat.h>

namespace samerig::web {
namespace {

http::Response Metrics(LabView* lab) {
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .body = absl::StrCat(
              "# HELP samerig_leader 1 while it serves the lab, 0 on standby.\n"
              "# TYPE samerig_leader gauge\nsamerig_leader ",
              lab != nullptr ? "1\n" + lab->Metrics() : "0\n")};
}

http::Response Readiness(LabView& lab) {
  if (lab.Health().ok()) return {.body = "ready\n"};
  return {.status = 503, .body = "the store is failing; see the log\n"};
}

}  // namespace

http::Admission Site::Admit(const http::Request& request) {
  LabView* const lab = lab_;
  if (request.path == "/metrics")
    return {.lane = http::Admission::Lane::kPublic};
  // Health checks, and a standby's replies, never block and so need no queue.
  if (lab == nullptr || request.path == "/healthz" ||
      request.path == "/readyz") {
    return {};
  }
  return AdmitToPages(*lab, options_, request);
}

http::Response Site::Serve(const http::Request& request) {
  LabView* const lab = lab_;
  // /healthz, /metrics and /readyz name no person, machine or benchmark, so
  // they need no token.
  if (request.path == "/healthz") return {.body = "ok\n"};
  if (request.path == "/metrics") return Metrics(lab);
  if (lab == nullptr) return {.status = 503, .body = "standby\n"};
  if (request.path == "/readyz") return Readiness(*lab);
  return ServePages(*lab, *lab, options_, request);
}

}  // namespace samerig::web
