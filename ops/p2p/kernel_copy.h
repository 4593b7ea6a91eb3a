// What the kernel's copy between processes costs. It depends on the processor, and above all on
// the kernel's defences against its faults: from under three plain copies to over five.
#pragma once

namespace mpid::ops {

// Whether it costs so much that two plain copies are quicker even between cores. The first call
// measures it, which takes some 50 µs.
bool KernelCopyIsDear();

}  // namespace mpid::ops
