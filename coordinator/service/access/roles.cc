#include "coordinator/service/access/roles.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "common/base/text.h"

namespace samerig::access {
namespace {

constexpr size_t kLongestProject = 200;

enum Holder : uint8_t {
  kViewer = 1,
  kSubmitter = 2,
  kAdmin = 4,
  // An agent's token as an admin made it, which may be shared.
  kJoiner = 8,
  // A machine's own token, which its agent gets by joining with a kJoiner
  // token.
  kMachine = 16,
};
constexpr int kWriters = kSubmitter | kAdmin;
constexpr int kReaders = kViewer | kWriters;

constexpr struct {
  absl::string_view method;
  int holders;
} kRules[] = {
    {"AgentService.Join", kJoiner | kMachine | kAdmin},
    {"AgentService.Session", kMachine},
    {"AgentService.GetBaselines", kMachine},

    {"BatchService.Submit", kWriters},
    {"BatchService.Cancel", kWriters},
    {"BatchService.ListBatches", kReaders},
    {"BatchService.Watch", kReaders},
    {"BatchService.GetReport", kReaders},
    {"BatchService.ReadLogs", kReaders},
    {"BatchService.Why", kReaders},

    {"FileService.FindMissing", kWriters | kMachine},
    {"FileService.Upload", kWriters | kMachine},
    {"FileService.Download", kReaders | kMachine},

    {"HistoryService.ReadHistory", kReaders},
    {"HistoryService.ListBranches", kReaders},
    {"HistoryService.ImportRun", kWriters},
    {"HistoryService.SetAlias", kWriters},
    {"HistoryService.ListAliases", kReaders},
    {"HistoryService.Compare", kReaders},
    {"HistoryService.ListBuilds", kReaders},
    {"HistoryService.FindBuild", kReaders},
    {"HistoryService.SaveBuild", kWriters},
    {"HistoryService.PinBuild", kWriters},
    {"HistoryService.ListProjects", kReaders},
    {"HistoryService.ListRegressions", kReaders},
    {"HistoryService.GetRegression", kReaders},
    {"HistoryService.AcceptRegressions", kWriters},
    {"HistoryService.ListImprovements", kReaders},
    {"HistoryService.ExcludeBatch", kWriters},
    {"HistoryService.EstimateJobs", kReaders},

    {"LabService.Identify", kReaders},
    {"LabService.ListMachines", kReaders},
    {"LabService.LabelMachine", kAdmin},
    {"LabService.DrainMachine", kAdmin},
    {"LabService.ResumeMachine", kAdmin},
    {"LabService.RemoveMachine", kAdmin},
    {"LabService.CreateToken", kAdmin},
    {"LabService.ListTokens", kAdmin},
    {"LabService.RevokeToken", kAdmin},
    {"LabService.ReadAuditLog", kAdmin},
    {"LabService.Backup", kAdmin},
    {"LabService.CollectGarbage", kAdmin},
};

int HolderOf(const v1::TokenInfo& token) {
  switch (token.role()) {
    case v1::ROLE_VIEWER:
      return kViewer;
    case v1::ROLE_SUBMITTER:
      return kSubmitter;
    case v1::ROLE_ADMIN:
      return kAdmin;
    case v1::ROLE_AGENT:
      return token.machine().empty() ? kJoiner : kMachine;
    default:
      return 0;
  }
}

const char* LeastToken(int holders) {
  if ((holders & kViewer) != 0) return "a token with the role viewer";
  if ((holders & kSubmitter) != 0) return "a token with the role submitter";
  if ((holders & kJoiner) != 0) return "a token with the role agent";
  if ((holders & kMachine) != 0) return "the token that a machine joins for";
  return "a token with the role admin";
}

}  // namespace

absl::Status Authorize(const v1::TokenInfo& token, absl::string_view method) {
  for (const auto& rule : kRules) {
    if (rule.method != method) continue;
    if ((rule.holders & HolderOf(token)) != 0) return absl::OkStatus();
    return absl::PermissionDeniedError(absl::StrCat(
        "permission denied: the token ", token.name(), " has the role ",
        RoleName(token.role()), ", and ", method.substr(method.find('.') + 1),
        " needs ", LeastToken(rule.holders)));
  }
  return absl::PermissionDeniedError(
      absl::StrCat("permission denied: no role may call ", method));
}

absl::Status CheckProject(const std::string& project) {
  if (project.size() <= kLongestProject && Printable(project) == project &&
      absl::StripAsciiWhitespace(project) == project) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      Quote(project), " cannot name a project: use up to ", kLongestProject,
      " printable characters, with no space at either end"));
}

std::string RoleName(v1::Role role) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Role_Name(role), "ROLE_"));
}

}  // namespace samerig::access
