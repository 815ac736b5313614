#include "coordinator/cli/commands.h"

int main(int argc, char** argv) { return samerig::cli::Main(argc, argv); }
