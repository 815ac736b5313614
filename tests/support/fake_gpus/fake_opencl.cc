// An OpenCL library with one platform, showing $FAKE_GPUS/opencl.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "tests/support/fake_gpus/scenario.h"

using samerig::fake::Node;

cl_int clGetPlatformIDs(cl_uint /*room*/, cl_platform_id* platforms,
                        cl_uint* num_platforms) {
  *platforms = reinterpret_cast<cl_platform_id>(Node::Vendor("opencl"));
  *num_platforms = 1;
  Node::Vendor("opencl")->Append("starts", ".");
  return Node::Vendor("opencl")->InjectFaults();
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type /*type*/,
                      cl_uint /*room*/, cl_device_id* devices,
                      cl_uint* num_devices) {
  *num_devices = 0;
  for (Node* gpu : reinterpret_cast<Node*>(platform)->Children()) {
    devices[(*num_devices)++] = reinterpret_cast<cl_device_id>(gpu);
  }
  return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name,
                       size_t param_value_size, void* param_value,
                       size_t* /*size*/) {
  const Node* gpu = reinterpret_cast<Node*>(device);
  switch (param_name) {
    case CL_DEVICE_NAME:
    case CL_DRIVER_VERSION:
      std::snprintf(
          static_cast<char*>(param_value), param_value_size, "%s",
          gpu->Text(param_name == CL_DEVICE_NAME ? "name" : "driver").c_str());
      return CL_SUCCESS;
    case CL_DEVICE_VENDOR_ID:
      *static_cast<cl_uint*>(param_value) = gpu->Number("vendor");
      return CL_SUCCESS;
    case CL_DEVICE_GLOBAL_MEM_SIZE:
      *static_cast<cl_ulong*>(param_value) = gpu->Number("memory_mib") << 20;
      return CL_SUCCESS;
    case CL_DEVICE_PCI_BUS_INFO_KHR: {
      auto& at = *static_cast<cl_device_pci_bus_info_khr*>(param_value);
      return gpu->Address(at.pci_domain, at.pci_bus, at.pci_device)
                 ? CL_SUCCESS
                 : CL_INVALID_VALUE;
    }
    default:
      return CL_INVALID_VALUE;
  }
}
