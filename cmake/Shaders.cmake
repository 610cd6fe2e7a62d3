# Turns each kernel body in shaders/kernels/ into a C array: SPIR-V for Vulkan, text for OpenCL.

set(berth_shader_dir ${PROJECT_SOURCE_DIR}/shaders)
set(berth_generated_dir ${PROJECT_BINARY_DIR}/generated)
file(GLOB berth_kernel_files CONFIGURE_DEPENDS ${berth_shader_dir}/kernels/*.glsl)
file(GLOB berth_shared_shader_files CONFIGURE_DEPENDS LIST_DIRECTORIES false
  ${berth_shader_dir}/* ${berth_shader_dir}/tasks/* ${berth_shader_dir}/kernels/tasks.glsl)

# Makes <form>_kernels.h, which includes an array <form>_<kernel> for each kernel, and returns
# the generated files. The form is spirv or opencl.
function(berth_embed_kernels form result)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedKernel.cmake)
  set(index "")
  set(headers "")
  set(bodies ${berth_kernel_files})
  if(form STREQUAL "spirv")
    list(APPEND bodies ${berth_shader_dir}/instructions.glsl)
  endif()
  foreach(body ${bodies})
    file(RELATIVE_PATH name ${berth_shader_dir} ${body})
    get_filename_component(kernel ${body} NAME_WE)
    set(header ${berth_generated_dir}/${form}_${kernel}.h)
    add_custom_command(
      OUTPUT ${header}
      COMMAND ${CMAKE_COMMAND} -DFORM=${form} -DKERNEL=${kernel} -DSHADER_DIR=${berth_shader_dir}
              -DBODY=${name} -DGLSLANG=${BERTH_GLSLANG} -DHEADER=${header} -P ${script}
      DEPENDS ${body} ${berth_shared_shader_files} ${script}
      COMMENT "Embedding the ${kernel} kernel as ${form}"
      VERBATIM)
    string(APPEND index "#include \"${form}_${kernel}.h\"\n")
    list(APPEND headers ${header})
  endforeach()
  file(CONFIGURE OUTPUT ${berth_generated_dir}/${form}_kernels.h CONTENT "${index}")
  set(${result} ${headers} PARENT_SCOPE)
endfunction()
