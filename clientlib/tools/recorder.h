// This rank's part in --trace and --profile, and the calls by which a program steers them. In a job
// with neither, those do nothing.
#pragma once

#include <cstdint>
#include <string_view>

namespace mpid::lib::tools {

// Inside the call that has just started the runtime, and `began` then.
void StartRecording(uint64_t began);
// From now on, messages raise the tool interface's events.
void ObserveMessages();

// MPI_Pcontrol: 0 stops recording, 1 resumes it, and 2 waits until the worker has taken the
// records.
void Pcontrol(int level);
int PcontrolLevel();

void Buoy(std::string_view name);
void PushColor(int red, int green, int blue);
void PopColor();

}  // namespace mpid::lib::tools
