// Reports forks, execs, exits and connections to native/linux/bpf-trace.ts. Build with `npm run build:bpf`.
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// The kernel lets only GPL-compatible programs read its memory.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

// Only the fields in use. libbpf finds their real offsets in the running kernel.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common { unsigned int inum; };
struct pid_namespace { struct ns_common ns; };
struct upid { int nr; struct pid_namespace *ns; };
struct pid { unsigned int level; struct upid numbers[1]; };
struct qstr { const unsigned char *name; };
struct hlist_bl_node { struct hlist_bl_node **pprev; };
struct dentry { struct hlist_bl_node d_hash; struct dentry *d_parent; struct qstr d_name; };
struct vfsmount { struct dentry *mnt_root; };
struct mount { struct mount *mnt_parent; struct dentry *mnt_mountpoint; struct vfsmount mnt; };
struct path { struct vfsmount *mnt; struct dentry *dentry; };
struct file { struct path f_path; };
struct fs_struct { struct path root; struct path pwd; };
struct mm_struct { unsigned long arg_start; unsigned long arg_end; struct file *exe_file; };
typedef struct { __u32 val; } kuid_t;
typedef struct { int counter; } atomic_t;
struct cred { kuid_t euid; };
struct signal_struct { atomic_t live; int group_exit_code; };
struct task_struct {
  int pid, tgid, exit_code;
  __u64 start_boottime;
  struct task_struct *real_parent, *group_leader;
  struct pid *thread_pid;
  struct mm_struct *mm;
  struct fs_struct *fs;
  struct signal_struct *signal;
  const struct cred *cred;
};
struct in6_addr { __u8 bytes[16]; };
struct sock_common {
  __be32 skc_daddr, skc_rcv_saddr;
  __be16 skc_dport;
  __u16 skc_num, skc_family;
  struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};
struct sock { struct sock_common __sk_common; __u16 sk_protocol; };
#pragma clang attribute pop

enum { AF_INET = 2, AF_INET6 = 10, IPPROTO_TCP = 6, IPPROTO_UDP = 17, TCP_SYN_SENT = 2, TCP_LISTEN = 10 };
enum { MAX_PID_LEVELS = 33, MAX_PATH_PARTS = 64, MAX_NAME = 256, MAX_PATH = 4096, MAX_ARGS = 16384 };
enum { MAX_PATHS = 2 * (MAX_PATH + MAX_NAME) };
enum kind { FORK, EXEC, EXIT, CONNECT, LISTEN };
enum slot { NAMESPACE_INODE, LOST_EVENTS, SLOTS };

struct header {
  __u32 kind, pid, parent_pid;
  __u32 value; // The user of an exec, the status of an exit, or the protocol of a socket.
  __u64 start, time;
};

struct exec_event {
  struct header header;
  __u16 program_length, folder_length, args_length, unlinked;
  // The two paths, each as NUL-ended names from the leaf up, and then the arguments.
  char text[MAX_PATHS + MAX_ARGS];
};

struct walk {
  struct dentry *dentry, *root;
  struct vfsmount *mounted, *root_mounted;
  __u64 start, end; // Of this path in the event's text.
};

struct scratch {
  struct walk walk;
  struct exec_event event;
};

struct socket_ends {
  __u16 family, local_port;
  __be16 remote_port;
  __u16 unused;
  __u8 local[16], remote[16];
};

struct socket_event {
  struct header header;
  struct socket_ends ends;
};

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 8 << 20);
} events SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, SLOTS);
  __type(key, __u32);
  __type(value, __u64);
} slots SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct scratch);
} scratches SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 4096);
  __type(key, struct socket_ends);
  __type(value, __u32);
} reported_flows SEC(".maps");

// A process's pid as the agent's pid namespace numbers it, or 0 if it is outside that namespace.
static __always_inline __u32 pid_seen_by_agent(struct task_struct *task) {
  __u32 slot = NAMESPACE_INODE;
  __u64 *inode = bpf_map_lookup_elem(&slots, &slot);
  if (!inode) return 0;
  struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
  unsigned int deepest = BPF_CORE_READ(pid, level);
  char *numbers = (char *)pid + bpf_core_field_offset(struct pid, numbers);
  for (unsigned int level = 0; level < MAX_PID_LEVELS && level <= deepest; level++) {
    struct upid *number = (struct upid *)(numbers + level * bpf_core_type_size(struct upid));
    if (BPF_CORE_READ(number, ns, ns.inum) == *inode) return BPF_CORE_READ(number, nr);
  }
  return 0;
}

// Tracepoints fire for the whole kernel, so every program returns at once when this gives 0.
static __always_inline __u32 begin(struct header *header, enum kind kind, struct task_struct *task) {
  header->pid = pid_seen_by_agent(task);
  if (!header->pid) return 0;
  header->kind = kind;
  header->start = BPF_CORE_READ(task, group_leader, start_boottime);
  header->time = bpf_ktime_get_ns();
  return header->pid;
}

static __always_inline int submit(void *event, __u64 size) {
  if (bpf_ringbuf_output(&events, event, size, 0) == 0) return 0;
  __u32 slot = LOST_EVENTS;
  __u64 *lost = bpf_map_lookup_elem(&slots, &slot);
  if (lost) __sync_fetch_and_add(lost, 1);
  return 0;
}

static __always_inline struct scratch *this_cpus_scratch(void) {
  __u32 first = 0;
  return bpf_map_lookup_elem(&scratches, &first);
}

// Takes the walk one step towards the root, and returns whether there is another.
// Not static, so that the verifier checks it once. Checked at every step, it is too much work for Linux 6.18.
__noinline int climb(void) {
  struct scratch *scratch = this_cpus_scratch();
  if (!scratch) return 0;
  struct walk *walk = &scratch->walk;
  struct dentry *dentry = walk->dentry;
  struct vfsmount *mounted = walk->mounted;
  if (dentry == walk->root && mounted == walk->root_mounted) return 0;
  if (dentry == BPF_CORE_READ(mounted, mnt_root)) {
    struct mount *mount = (struct mount *)((char *)mounted - bpf_core_field_offset(struct mount, mnt));
    struct mount *parent = BPF_CORE_READ(mount, mnt_parent);
    walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
    walk->mounted = (struct vfsmount *)((char *)parent + bpf_core_field_offset(struct mount, mnt));
    return parent != mount;
  }
  __u64 at = walk->end;
  if (at - walk->start >= MAX_PATH || at > MAX_PATHS - MAX_NAME) return 0;
  long written = bpf_probe_read_kernel_str(scratch->event.text + at, MAX_NAME, BPF_CORE_READ(dentry, d_name.name));
  if (written <= 0) return 0;
  walk->end = at + written;
  walk->dentry = BPF_CORE_READ(dentry, d_parent);
  return walk->dentry != dentry;
}

// Adds a path to the event's text, and returns its length.
static __always_inline __u16 write_path(struct walk *walk, struct dentry *dentry, struct vfsmount *mounted) {
  walk->dentry = dentry;
  walk->mounted = mounted;
  walk->start = walk->end;
  for (int part = 0; part < MAX_PATH_PARTS && climb(); part++);
  return walk->end - walk->start;
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments) {
  struct task_struct *child = (struct task_struct *)arguments[1];
  struct header header = {};
  if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid) || !begin(&header, FORK, child)) return 0;
  header.parent_pid = pid_seen_by_agent((struct task_struct *)arguments[0]);
  return submit(&header, sizeof header);
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments) {
  struct task_struct *task = (struct task_struct *)arguments[0];
  struct scratch *scratch = this_cpus_scratch();
  if (!scratch) return 0;
  struct exec_event *event = &scratch->event;
  if (!begin(&event->header, EXEC, task)) return 0;
  event->header.parent_pid = pid_seen_by_agent(BPF_CORE_READ(task, real_parent));
  event->header.value = BPF_CORE_READ(task, cred, euid.val);

  struct mm_struct *mm = BPF_CORE_READ(task, mm);
  struct fs_struct *fs = BPF_CORE_READ(task, fs);
  struct file *program = BPF_CORE_READ(mm, exe_file);
  struct dentry *dentry = BPF_CORE_READ(program, f_path.dentry);
  event->unlinked = !BPF_CORE_READ(dentry, d_hash.pprev);
  struct walk *walk = &scratch->walk;
  walk->root = BPF_CORE_READ(fs, root.dentry);
  walk->root_mounted = BPF_CORE_READ(fs, root.mnt);
  walk->end = 0;
  event->program_length = write_path(walk, dentry, BPF_CORE_READ(program, f_path.mnt));
  event->folder_length = write_path(walk, BPF_CORE_READ(fs, pwd.dentry), BPF_CORE_READ(fs, pwd.mnt));
  __u64 at = walk->end;
  if (at > MAX_PATHS) return 0;

  unsigned long start = BPF_CORE_READ(mm, arg_start);
  __u64 length = BPF_CORE_READ(mm, arg_end) - start;
  if (length > MAX_ARGS) length = MAX_ARGS;
  if (bpf_probe_read_user(event->text + at, length, (void *)start)) length = 0;
  event->args_length = length;
  return submit(event, __builtin_offsetof(struct exec_event, text) + at + length);
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *arguments) {
  struct task_struct *task = (struct task_struct *)arguments[0];
  struct header header = {};
  if (BPF_CORE_READ(task, signal, live.counter) != 0 || !begin(&header, EXIT, task)) return 0;
  header.value = BPF_CORE_READ(task, signal, group_exit_code) ?: BPF_CORE_READ(task, exit_code);
  return submit(&header, sizeof header);
}

static __always_inline int describe_socket(struct socket_event *event, enum kind kind, struct sock *sock) {
  struct socket_ends *ends = &event->ends;
  ends->family = BPF_CORE_READ(sock, __sk_common.skc_family);
  if (ends->family != AF_INET && ends->family != AF_INET6) return 0;
  if (!begin(&event->header, kind, (struct task_struct *)bpf_get_current_task())) return 0;
  event->header.value = BPF_CORE_READ(sock, sk_protocol);
  ends->local_port = BPF_CORE_READ(sock, __sk_common.skc_num);
  ends->remote_port = BPF_CORE_READ(sock, __sk_common.skc_dport);
  if (ends->family == AF_INET) {
    bpf_core_read(ends->local, 4, &sock->__sk_common.skc_rcv_saddr);
    bpf_core_read(ends->remote, 4, &sock->__sk_common.skc_daddr);
  } else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
    bpf_core_read(ends->local, 16, &sock->__sk_common.skc_v6_rcv_saddr);
    bpf_core_read(ends->remote, 16, &sock->__sk_common.skc_v6_daddr);
  }
  return 1;
}

// These two states, unlike the rest, are entered in the context of the process that asked.
SEC("tp_btf/inet_sock_set_state")
int on_socket_state(__u64 *arguments) {
  int state = arguments[2];
  struct socket_event event = {};
  if (state != TCP_SYN_SENT && state != TCP_LISTEN) return 0;
  if (!describe_socket(&event, state == TCP_LISTEN ? LISTEN : CONNECT, (struct sock *)arguments[0])) return 0;
  return event.header.value == IPPROTO_TCP ? submit(&event, sizeof event) : 0;
}

// A UDP socket is reported when it first sends: resolvers connect many that never do. Linux 6.3 and later.
SEC("tp_btf/sock_send_length")
int on_send(__u64 *arguments) {
  struct sock *sock = (struct sock *)arguments[0];
  struct socket_event event = {};
  if (BPF_CORE_READ(sock, sk_protocol) != IPPROTO_UDP || !BPF_CORE_READ(sock, __sk_common.skc_dport)) return 0;
  if (!describe_socket(&event, CONNECT, sock)) return 0;
  __u32 *sender = bpf_map_lookup_elem(&reported_flows, &event.ends);
  if (sender && *sender == event.header.pid) return 0;
  bpf_map_update_elem(&reported_flows, &event.ends, &event.header.pid, BPF_ANY);
  return submit(&event, sizeof event);
}
