#pragma once

#include <string>
#include <vector>

namespace samerig::launcher {

// Keeps this process and all its later children from reading the files at and
// beneath `hidden`, except beneath `open`. It uses Landlock, which needs no
// namespace or privilege, and cannot be undone. No path may have a link.
//
// Landlock can only allow, so this allows every sibling of a hidden path and of
// its parent folders. As a side effect, files made later in those parent
// folders cannot be read either.
void DenyReading(const std::vector<std::string>& hidden,
                 const std::vector<std::string>& open);

}  // namespace samerig::launcher
