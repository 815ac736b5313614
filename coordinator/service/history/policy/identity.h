// When two builds, two workloads or two places in a branch are the same.
#pragma once

#include <compare>
#include <string>

#include "samerig/v1/job.pb.h"

namespace samerig::history {

// A string that is equal for builds with equal content, whatever their dates
// and paths. Empty if there is no build.
const std::string& BuildIdentity(const v1::Source& build);
bool SameBuild(const v1::Source& a, const v1::Source& b);

// A digest of everything but the builds that decides what a job measures: the
// commands, the environment, the suite's files and the inputs. Credentials are
// left out.
std::string WorkloadOf(v1::JobSpec job);

std::strong_ordering ComparePlaces(const v1::CommitPlace& a,
                                   const v1::CommitPlace& b);

// Whether the job is judged against its branch's baselines.
bool IsHeld(const v1::BatchSpec& batch, const v1::JobSpec& job);

// Whether `branch` names a pull request, as GitHub's and GitLab's refs do. A
// slowdown there is shown to the author, but opens no regression.
bool IsPullRequest(const std::string& branch);

}  // namespace samerig::history
