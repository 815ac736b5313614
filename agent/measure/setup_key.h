// When what one `setup` wrote can stand in for another's.
#pragma once

#include <map>
#include <string>

#include "agent/isolation/plan.h"
#include "common/base/file.h"
#include "samerig/v1/job.pb.h"

namespace samerig::measure {

// A digest of all that a setup can depend on, but for SAMERIG_PORT. Empty where
// there is nothing to cache, or the setup reaches files that the cache cannot
// vouch for. `view` is Sandbox::SavedViewKey.
std::string SetupKey(const v1::JobSpec& job, const v1::Source& build,
                     const isolation::Contents& contents,
                     const std::string& view,
                     const std::map<std::string, std::string>& env);

// The key for a setup whose files mention its port, and so suit only that port.
// Empty if `key` is empty.
std::string KeyWithPort(const std::string& key, const std::string& port);

// Whether a command of `setup` names SAMERIG_PORT. Its files may then hold the
// port in a form that MentionsPort cannot find, as a compiled program does.
bool SetupNamesPort(const v1::JobSpec& job);

// Whether `port` appears beneath `folder`: in a name, in a link's target, or in
// a small file that was modified at or after `since`.
bool MentionsPort(const Path& folder, const std::string& port,
                  std::filesystem::file_time_type since);

}  // namespace samerig::measure
