/* The campaign's history as inline SVG. */
#include <math.h>
#include <stdlib.h>

#include "fuzz/report/sections.h"

/* The frame of the curve, in the picture's own units. */
#define LEFT 58.0
#define RIGHT 520.0
#define TOP 10.0
#define BOTTOM 170.0

#define MOST_TICKS 6
#define SPEED_WINDOWS 100 /* over the campaign; shorter ones would show only noise */

struct plot {
	const char *title;
	struct plot_point {
		double seconds, value;
	} * points;
	size_t count;
};

struct time_axis {
	double step, unit; /* in seconds */
	const char *suffix;
};

static void plot_add(struct plot *plot, double seconds, double value)
{
	*ARRAY_APPEND(plot->points, plot->count) = (struct plot_point){ seconds, value };
}

/* The least of 1, 2, 5, 10, 20... that covers @span in few enough steps. */
static double round_step(double span)
{
	double least = MAX(span / (MOST_TICKS - 1), 1), power = pow(10, floor(log10(least)));

	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static struct time_axis time_axis(double span)
{
	static const struct time_axis units[] = {
		{ 0, 86400, "d" }, { 0, 3600, "h" }, { 0, 60, "m" }, { 0, 1, "s" }
	};
	struct time_axis axis = units[0];

	for (size_t i = 1; i < ARRAY_SIZE(units) && span < 3 * axis.unit; i++)
		axis = units[i];
	axis.step = axis.unit * round_step(span / axis.unit);
	return axis;
}

static void print_axes(FILE *out, double span, double top, double step)
{
	struct time_axis time = time_axis(span);

	for (int i = 0; i * step <= top; i++) {
		double y = BOTTOM - (BOTTOM - TOP) * i * step / top;

		html(out,
		     "<line x1=%.0f x2=%.0f y1=%.1f y2=%.1f />"
		     "<text x=%.0f y=%.1f text-anchor=end>%'" PRIu64 "</text>\n",
		     LEFT, RIGHT, y, y, LEFT - 6, y + 4, (uint64_t)(i * step));
	}
	for (int i = 0; i * time.step <= span; i++)
		html(out, "<text x=%.1f y=%.0f text-anchor=middle>%.0f%s</text>\n",
		     LEFT + (RIGHT - LEFT) * i * time.step / span, BOTTOM + 18,
		     i * time.step / time.unit, time.suffix);
}

static double x_of(const struct plot_point *point, double span)
{
	return LEFT + (RIGHT - LEFT) * point->seconds / span;
}

static double y_of(const struct plot_point *point, double top)
{
	return BOTTOM - (BOTTOM - TOP) * point->value / top;
}

static void print_points(FILE *out, const struct plot *plot, double span, double top)
{
	for (const struct plot_point *at = plot->points; at < plot->points + plot->count; at++)
		html(out, "%.1f,%.1f ", x_of(at, span), y_of(at, top));
}

static void print_curve(FILE *out, const struct plot *plot, double span, double top)
{
	const struct plot_point *last = &plot->points[plot->count - 1];

	html(out, "<polygon points=\"%.1f,%.0f ", x_of(plot->points, span), BOTTOM);
	print_points(out, plot, span, top);
	html(out, "%.1f,%.0f\" />\n<polyline points=\"", x_of(last, span), BOTTOM);
	print_points(out, plot, span, top);
	html(out, "\" />\n<circle cx=%.1f cy=%.1f r=3 />\n", x_of(last, span), y_of(last, top));
}

static void print_plot(FILE *out, const struct plot *plot, double span)
{
	double highest = 1, step, top;

	for (size_t i = 0; i < plot->count; i++)
		highest = MAX(highest, plot->points[i].value);
	step = round_step(highest);
	top = step * ceil(highest / step);
	html(out,
	     "<figure><figcaption>%s</figcaption>\n"
	     "<svg viewBox=\"0 0 540 195\" role=img aria-label=\"%s over time\">\n",
	     plot->title, plot->title);
	print_axes(out, span, top, step);
	if (plot->count)
		print_curve(out, plot, span, top);
	html(out, "</svg></figure>\n");
}

static void add_speeds(struct plot *plot, const struct history_point *points, size_t count,
		       double span)
{
	const struct history_point *from = points;

	for (const struct history_point *to = points + 1; to < points + count; to++) {
		double seconds = to->seconds - from->seconds;

		if (seconds < MAX(span / SPEED_WINDOWS, 1))
			continue;
		/* The total falls if a worker's folder is removed. */
		if (to->runs >= from->runs)
			plot_add(plot, to->seconds, (to->runs - from->runs) / seconds);
		from = to;
	}
}

static void print_plots(FILE *out, const struct history_point *points, size_t count)
{
	struct plot edges = { "Edges" }, speed = { "Programs a second" };
	struct plot corpus = { "Corpus" }, findings = { "Findings" };
	struct plot *plots[] = { &edges, &speed, &corpus, &findings };
	double span = 1;

	for (const struct history_point *point = points; point < points + count; point++) {
		span = MAX(span, point->seconds);
		plot_add(&edges, point->seconds, point->edges);
		plot_add(&corpus, point->seconds, point->corpus);
		plot_add(&findings, point->seconds, point->findings);
	}
	add_speeds(&speed, points, count, span);
	html(out, "<div class=pair>\n");
	for (size_t i = 0; i < ARRAY_SIZE(plots); i++) {
		print_plot(out, plots[i], span);
		free(plots[i]->points);
	}
	html(out, "</div>\n");
}

int print_progress(FILE *out, const struct campaign *campaign)
{
	AUTO_FREE struct history_point *points = NULL;
	size_t count;
	int error = campaign_history(campaign, &points, &count);

	if (error)
		return error;
	html(out, "<h2 id=progress>Progress</h2>\n<p class=dim>");
	if (!count) {
		html(out, "No history yet.\n");
		return 0;
	}
	html(out, "The clock runs while any worker does. Edges start again on a new kernel, and "
		  "the corpus shrinks when it is distilled.\n");
	print_plots(out, points, count);
	return 0;
}
