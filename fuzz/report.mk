# site.c embeds the style sheet, which the compiler's dependency files do not list.
$(B)/obj/fuzz/report/site.o $(B)/san/obj/fuzz/report/site.o: fuzz/report/style.css
