#include "harness/oracle/console/title.h"

#include <string.h>

#include "harness/oracle/console/pattern.h"

/* Each name may have leading underscores and a compiler's suffix. */
/* clang-format off */
static struct pattern machinery = {
	"^_*+(?:"
	/* Reporting. */
	"dump_stack\\w*|dump_backtrace|show_(?:stack|regs|trace_log)\\w*|sched_show_task|"
	"print_(?:report|address_description|trailer|\\w*(?:bug|stall|bad_)\\w*)|"
	"v?printk\\w*|v?panic|nmi_panic|check_panic_on_warn|warn|warn_slowpath\\w*|warn_printk|"
	"report_bug\\w*|handle_bug|die\\w*|oops_(?:begin|end)|stack_chk_fail|fortify_\\w+|"
	"(?:kasan|asan|hwasan|kmsan|msan|kcsan|tsan|kfence|ubsan|sanitizer)_\\w+|"
	"stack_trace_\\w+|arch_stack_walk|"
	"handle_overflow|check_memory_region\\w*|check_slab_allocation|end_report|"
	"list_(?:add|del)(?:_entry|_valid\\w*|_or_report|_rcu|_init|_tail)*|refcount_\\w+|"
	"usercopy_abort|check_(?:heap_object|object_size)|"
	"debug_(?:print_object|object_\\w+|check_no_\\w+|smp_processor_id)|"
	"check_preemption_disabled|this_cpu_preempt_check|bad_page|"
	/* Taking the exception or the interrupt that reports. */
	"(?:asm_)?(?:exc|sysvec)_\\w+|do_(?:error_)?trap|page_fault_oops|irqentry_\\w+|"
	"(?:local_)?apic_timer_interrupt|hrtimer_(?:interrupt|run_queues)|watchdog_timer_fn|"
	"tick_(?:sched|nohz)_\\w+|tick_(?:handle_)?periodic|update_process_times|nmi_\\w+|"
	"rcu_(?:sched_clock_irq|dump_cpu_stacks|pending)|check_cpu_stall|"
	/* Allocators. */
	"k[mzc]alloc\\w*|krealloc\\w*|kv[mz]alloc\\w*|kv?free\\w*|kmem_cache_\\w+|kmemdup\\w*|"
	"kstrn?dup|v[mz]alloc\\w*|vfree|slab_\\w+|(?:alloc|free|get_free)_(?:frozen_)?pages\\w*|"
	"free_unref_\\w+|free_(?:debug_processing|to_partial_list)|alloc_debug_processing|"
	"check_(?:object|bytes_and_report)|object_err|get_page_from_freelist|prepare_alloc_pages|"
	"fs_reclaim_acquire|might_alloc|"
	/* Locking and waiting. */
	"lock_(?:acquire|release|contended|sync|is_held|downgrade|(?:un|re)?pin_lock)\\w*|"
	"lockdep_\\w+|(?:re)?acquire_held_locks|register_lock_class|assign_lock_key|"
	"look_up_lock_class|check_(?:noncircular|prevs?_add|deadlock|irq_usage|wait_context|flags)|"
	"validate_chain|mark_(?:lock|usage|held_locks)\\w*|valid_state|"
	"trace_(?:hard|soft)irqs_\\w+|(?:do_)?(?:raw|rt)_(?:spin|read|write)_\\w+|"
	"(?:native_|pv_)?queued_\\w+_slowpath|(?:spin|rwlock)_(?:bug|dump)|"
	"(?:rt_|ww_)?mutex_\\w+|osq_\\w+|(?:percpu_)?rwsem_\\w+|"
	"(?:percpu_)?(?:down|up)(?:_(?:read|write|common|killable|interruptible|timeout)\\w*)?|"
	"local_bh_\\w+|preempt_count_\\w+|rcu_read_\\w+|rcu_is_watching|rcu_note_context_switch|"
	"might_(?:sleep|resched|fault)|cant_(?:sleep|migrate)|(?:io_|preempt_)?schedule|"
	"(?:io_)?schedule_(?:(?:hr)?timeout|preempt|bug|debug)\\w*|preempt_schedule_\\w+|"
	"(?:dynamic_)?cond_resched\\w*|context_switch|switch_to\\w*|finish_task_switch|"
	"(?:do_)?wait_for_(?:common|completion)\\w*|wait_rcu_gp|synchronize_s?rcu\\w*|"
	"delay_\\w+|(?:const_)?udelay|"
	/* Copying. */
	"mem(?:cpy|move|set|cmp|chr)\\w*|str(?:n?len|[nls]?cpy|n?cmp|[nl]?cat|r?chr)|sized_strscpy|"
	"(?:inline_)?copy_(?:from|to)_user\\w*|copy_user_\\w+|rep_(?:movs|stos)_\\w+"
	")(?:\\.|$)"
};

static struct pattern decoration = {
	"\\+0x[0-9a-f]+/0x[0-9a-f]+|"
	"(?:\\.(?:isra|constprop|part|cold|llvm|lto_priv|localalias|cfi|cfi_jt|\\d+)\\b)+|"
	"\\b__(?:(?:x64|ia32|x32|arm64|riscv|s390x|se|do)_)(?:compat_)?sys_|"
	/* A BPF program's name holds a hash of its instructions. */
	"(?<=\\bbpf_prog)_[0-9a-f]{16}\\w*|(?<=\\bbpf_trampoline)_\\d+|"
	"[^ -~]|[ .:]+$"
};

static struct pattern value = {
	"\\b(?:0x[0-9a-f]+|[0-9a-f]{8,})\\b|\\(_*ptrval_*\\)|(?:\\b|(?<=CPU|cpu))\\d+"
};
/* clang-format on */

bool title_skips(const char *function)
{
	return pattern_match(&machinery, function);
}

char *title_make(const char *start, const char *access, const char *function)
{
	AUTO_FREE char *whole = xasprintf("%s%s%s%s%s", start, access ? " " : "", access ?: "",
					  function ? " in " : "", function ?: "");
	AUTO_FREE char *bare = pattern_replace(&decoration, whole, "");
	char *title = pattern_replace(&value, *bare ? bare : "Oops", "NUM");

	title[strnlen(title, TITLE_LIMIT)] = '\0';
	return title;
}
