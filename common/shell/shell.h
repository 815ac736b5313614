// Runs a string command so that it fails when any step of it fails.
#pragma once

#include <string>
#include <vector>

namespace samerig {

// The program and arguments that run `script`. It stops at the first step that
// fails, be that a stage of a pipeline, a substitution or a job that it waits
// for, unless the script tests that step itself. A stage that dies because the
// next has stopped reading has not failed.
std::vector<std::string> ShellWords(const std::string& script);

// Gives the same checks to a list that hands a script to the system's shell, as
// `/bin/sh -c SCRIPT` and `bash -ec SCRIPT NAME ARGUMENT` do. Any other list is
// returned as it is.
std::vector<std::string> ListWords(std::vector<std::string> words);

}  // namespace samerig
