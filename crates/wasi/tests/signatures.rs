//! Every function of preview 1 links with the signature that guests import it by.

use laneway::{Engine, Linker, Module, Store};
use laneway_wasi::WasiCtx;

/// The functions that return an errno, by their parameters: `i` is an i32 and `I` an i64.
const SIGNATURES: [(&str, &str); 17] = [
    ("", "sched_yield"),
    ("i", "fd_close fd_datasync fd_sync proc_raise"),
    ("ii", "args_get args_sizes_get environ_get environ_sizes_get clock_res_get random_get sock_shutdown"),
    ("ii", "fd_fdstat_get fd_fdstat_set_flags fd_filestat_get fd_prestat_get fd_renumber fd_tell"),
    ("iii", "fd_prestat_dir_name path_create_directory path_remove_directory path_unlink_file sock_accept"),
    ("iiii", "fd_read fd_write poll_oneoff"),
    ("iiiii", "path_filestat_get path_symlink sock_send"),
    ("iiiiii", "path_readlink path_rename sock_recv"),
    ("iiiiiii", "path_link"),
    ("iI", "fd_filestat_set_size"),
    ("iIi", "clock_time_get"),
    ("iII", "fd_allocate fd_fdstat_set_rights"),
    ("iIii", "fd_seek"),
    ("iIIi", "fd_advise fd_filestat_set_times"),
    ("iiiIi", "fd_pread fd_pwrite fd_readdir"),
    ("iiiiIIi", "path_filestat_set_times"),
    ("iiiiiIIii", "path_open"),
];

#[test]
fn all_46_functions_link() {
    let mut text = String::from(r#"(import "wasi_snapshot_preview1" "proc_exit" (func (param i32)))"#);
    for (params, names) in SIGNATURES {
        let params: String = params.chars().map(|param| if param == 'i' { " i32" } else { " i64" }).collect();
        for name in names.split(' ') {
            text += &format!(r#"(import "wasi_snapshot_preview1" "{name}" (func (param{params}) (result i32)))"#);
        }
    }
    let engine = Engine::default();
    let module = Module::new(&engine, text).unwrap();
    assert_eq!(module.imports().count(), 46);
    let mut linker = Linker::new();
    laneway_wasi::add_to_linker(&mut linker, |wasi| wasi);
    linker.instantiate(&mut Store::new(&engine, WasiCtx::builder().build().unwrap()), &module).unwrap();
}
